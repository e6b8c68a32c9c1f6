package envvars

import (
	"maps"
	"strings"
	"testing"
)

func TestNames(t *testing.T) {
	for _, c := range []struct {
		names           string
		allowed, secret bool
	}{
		{"TF_ENABLE_ONEDNN_OPTS KERAS_BACKEND CUDA_VISIBLE_DEVICES OMP_NUM_THREADS PYTHONHASHSEED TOKENIZERS_PARALLELISM TZ", true, false},
		{"HF_TOKEN KAGGLE_KEY KAGGLE_USER_SECRETS_TOKEN AWS_SECRET_ACCESS_KEY PGPASSWORD MYSQL_PWD GH_PAT openai_api_key", false, true},
		{"TF_VAR_region TF_TOKEN_example_com TORCH_HUB_TOKEN", false, true},
		{"PATH PWD HOME LD_PRELOAD PYTHONPATH TZDIR TF_CONFIG TF_CLI_ARGS COLAB_RELEASE_TAG KAGGLE_URL_BASE MAX_TOKENS KEYBOARD TF_A=B", false, false},
	} {
		for name := range strings.FieldsSeq(c.names) {
			if Allowed(name) != c.allowed || Secret(name) != c.secret {
				t.Errorf("%s: allowed is %t, secret is %t", name, Allowed(name), Secret(name))
			}
		}
	}
}

func TestOfMachine(t *testing.T) {
	for entry, want := range map[string]bool{
		"CUDA_VISIBLE_DEVICES=0":                        true,
		"TORCH_HOME=cache":                              true,
		"OPENBLAS_CORETYPE=Haswell":                     true,
		"XLA_FLAGS=--xla_gpu_cuda_data_dir=/opt/cuda":   true,
		`CUDA_PATH_V11_8=C:\CUDA`:                       true,
		"TRITON_CACHE=~/cache":                          true,
		"XLA_FLAGS=--xla_cpu_enable_fast_math=false":    false,
		"PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb:128": false,
		"CUBLAS_WORKSPACE_CONFIG=:4096:8":               false,
		"TZ=Europe/Paris":                               false,
	} {
		if name, value, _ := strings.Cut(entry, "="); OfMachine(name, value) != want {
			t.Errorf("OfMachine(%s) = %t", entry, !want)
		}
	}
}

func TestMapAndList(t *testing.T) {
	want := map[string]string{"A": "b=c", "EMPTY": ""}
	if got := Map([]string{"A=first", "EMPTY=", "A=b=c"}); !maps.Equal(got, want) || !maps.Equal(Map(List(want)), want) {
		t.Errorf("Map gave %q and List %q", got, List(want))
	}
}
