package relocate

import (
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

func bundleFrom(family, workDir string) schemas.Description {
	d := schemas.Description{WorkDir: workDir, Fingerprint: schemas.Fingerprint{OS: schemas.OS{Family: family}}}
	for _, name := range []string{"data/t.csv", "/D/Sets/train", "/home/user/Documents/x.h5", "/nas/share/a.csv"} {
		d.StandIns = append(d.StandIns, schemas.StandIn{Kind: schemas.FileStandIn, Name: name})
	}
	return d
}

func TestPathsFromWindows(t *testing.T) {
	mover := New(bundleFrom("windows", "/C/work"), false)
	for code, want := range map[string]string{
		`open("C:/work/data/t.csv")`:              `open("ROOT/C/work/data/t.csv")`,
		`join(r"c:\WORK\data", 'T.CSV')`:          `join(r"ROOT/C/work/data", 't.csv')`,
		`"d:\\sets\\train\\" + name`:              `"ROOT/D/Sets/train/" + name`,
		`"C:\work\data"`:                          `"ROOT/C/work/data"`,
		`makedirs(r'E:\out')`:                     `makedirs(r'ROOT/E/out')`,
		`"sqlite:///C:\\work\\a.db"`:              `"sqlite:///ROOT/C/work/a.db"`,
		`r"\\nas\share\a.csv"`:                    `r"ROOT/nas/share/a.csv"`,
		`r"/home/user\Documents\x.h5"`:            `r"ROOT/home/user/Documents/x.h5"`,
		`"data\\t.csv", r".\data", "..\\new.pt"`:  `"data/t.csv", r"./data", "../new.pt"`,
		`f"{folder}\\{label:02}\\*.jpg"`:          `f"{folder}/{label:02}/*.jpg"`,
		`folder + "\\" + name.split('\\')[-1]`:    `folder + "/" + name.split('/')[-1]`,
		`print("data\n", "C:\n", "a\tb.csv")`:     "",
		`r"data\d+", r"\w+\.csv", r"data\.csv"`:   "",
		`r"$\alpha$", "\\frac{a}{b}", r"\d{2}"`:   "",
		`"Data", "s://host/x", "http://nas/DATA"`: "",
		`"\\".join(parts), "%s\\%s" % (a, b)`:     `"/".join(parts), "%s/%s" % (a, b)`,
		`glob(folder + r"\*"), "..\\.."`:          `glob(folder + r"/*"), "../.."`,
		`re.split(r"\.", v), re.split("\\*", v)`:  "",
		`re.sub(r"\D", "", s), name + r"\."`:      "",
		`read_csv(f, escapechar="\\", sep=r"\t")`: "",
		`s.replace("\\", "").replace("%", r"\%")`: "",
		`name.replace("\\\\", "x")`:               "",
	} {
		if want == "" {
			want = code
		}
		if got := mover.Move(code, "ROOT"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOnlyTheCaseOfPathsFromMacOSChanges(t *testing.T) {
	const code = `"Data/T.csv", "data\\t.csv", "C:/work"`
	for family, want := range map[string]string{"darwin": `"data/t.csv", "data\\t.csv", "C:/work"`, "linux": code} {
		if got := New(bundleFrom(family, "/home/user/work"), false).Move(code, "ROOT"); got != want {
			t.Errorf("from %s, got %s", family, got)
		}
	}
}
