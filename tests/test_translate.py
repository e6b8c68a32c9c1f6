import pytest
from IPython.core.inputtransformer2 import TransformerManager

from reprobox._parsing._translate import translate


@pytest.mark.parametrize(
    "cell",
    [
        "%env A=1\n!echo it's {x}\nx = 1",
        "\n\n%%time\nx = 1\n!ls",
        "%%bash -s a\necho $1",
        "for f in files:\n    !cp {f} out/\n    %time g(f)",
        "lines = !ls -l\nfolder = %pwd\n!!date",
        "x = (1\n% n)\ny = 2 \\\n% n\nz = x != y\nw = x %n",
        "text = '''\n!not a command\n%neither\n'''\n# !nor this",
        "!pip install \\\n  numpy",
        "    x = 1\n    y = 2",
        "d = {'#': 1,\n'a': 5\n%2}\n!ls",
    ],
)
def test_agrees_with_ipython(cell):
    assert translate(cell) == TransformerManager().transform_cell(cell)


@pytest.mark.parametrize(
    ("cell", "code"),
    [
        ("pip install numpy", "get_ipython().run_line_magic('pip', 'install numpy')\n"),
        ("time = 3", "time = 3\n"),
        ("np.zeros?", "pass\n"),
    ],
)
def test_automagics_and_help_requests_are_translated(cell, code):
    assert translate(cell) == code
