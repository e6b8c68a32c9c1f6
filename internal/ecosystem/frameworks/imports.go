package frameworks

import (
	"slices"
	"strings"
)

// This file has the imports that people commonly omit from pasted code.

// conventions maps the names that code uses without importing them to their import statements.
var conventions = map[string]string{
	"np": "import numpy as np", "pd": "import pandas as pd", "pl": "import polars as pl", "xr": "import xarray as xr", "pa": "import pyarrow as pa",
	"pq": "import pyarrow.parquet as pq", "cs": "import polars.selectors as cs", "tm": "import pandas.testing as tm",
	"plt": "import matplotlib.pyplot as plt", "mpl": "import matplotlib as mpl", "sns": "import seaborn as sns", "so": "import seaborn.objects as so",
	"px": "import plotly.express as px", "go": "import plotly.graph_objects as go", "alt": "import altair as alt",
	"tf": "import tensorflow as tf", "nn": "from torch import nn", "F": "import torch.nn.functional as F", "jnp": "import jax.numpy as jnp",
	"nx": "import networkx as nx", "sm": "import statsmodels.api as sm", "smf": "import statsmodels.formula.api as smf",
	"xgb": "import xgboost as xgb", "lgb": "import lightgbm as lgb", "da": "import dask.array as da", "dd": "import dask.dataframe as dd",
	"gpd": "import geopandas as gpd", "sa": "import sqlalchemy as sa",

	"dt": "import datetime as dt", "Path": "from pathlib import Path", "StringIO": "from io import StringIO", "BytesIO": "from io import BytesIO",
	"date": "from datetime import date", "timedelta": "from datetime import timedelta", "timezone": "from datetime import timezone",
	"ZoneInfo": "from zoneinfo import ZoneInfo", "Decimal": "from decimal import Decimal", "Fraction": "from fractions import Fraction",
	"OrderedDict": "from collections import OrderedDict", "defaultdict": "from collections import defaultdict",
	"namedtuple": "from collections import namedtuple", "partial": "from functools import partial", "deepcopy": "from copy import deepcopy",
	"dataclass": "from dataclasses import dataclass", "Enum": "from enum import Enum", "Any": "from typing import Any",
	"Optional": "from typing import Optional", "List": "from typing import List", "Callable": "from typing import Callable",
}

// Libraries are the modules that code often uses under their own names without importing them.
var Libraries = strings.Fields(`
	numpy scipy pandas polars xarray pyarrow dask matplotlib seaborn plotly sklearn skimage statsmodels sympy astropy networkx
	torch torchvision tensorflow keras jax flax transformers xgboost lightgbm numba h5py cv2 duckdb joblib
	django flask requests sqlalchemy pydantic pytest yaml`)

// Backends are the packages that change what another library does by being installed.
var Backends = []string{"pyarrow", "fastparquet", "numexpr", "bottleneck", "flox", "cftime"}

// commonModules are standard library modules whose names are rarely used for variables.
var commonModules = strings.Fields(`
	asyncio collections contextlib copy dataclasses datetime decimal enum functools gc glob inspect io itertools json logging math
	operator os pathlib pickle random re shutil string subprocess sys tempfile textwrap threading time typing unittest uuid warnings`)

// Convention returns the import statement that a name conventionally implies, or "". attribute is an attribute that the code
// reads from the name, __call__ if it calls the name, or empty.
func Convention(name, attribute string) string {
	isCalled := attribute == "__call__"
	switch statement := conventions[name]; {
	case name == "datetime" && (isCalled || slices.Contains(strings.Fields("now today strptime fromisoformat fromtimestamp"), attribute)):
		return "from datetime import datetime"
	case slices.Contains(Libraries, name) || slices.Contains(commonModules, name):
		if attribute != "" && !isCalled {
			return "import " + name
		}
	case strings.HasPrefix(statement, "from ") || attribute != "" && !isCalled:
		return statement
	}
	return ""
}

// SymbolModules maps a library to the module that defines the one-letter names common in its interactive sessions.
var SymbolModules = map[string]string{"sympy": "sympy.abc"}

// IsStandard reports whether some release of Python comes with a top-level module.
func IsStandard(module string) bool { return slices.Contains(standardModules, module) }

var standardModules = strings.Fields(`
	__future__ __main__ _thread abc aifc annotationlib argparse array ast asynchat asyncio asyncore atexit audioop base64 bdb binascii binhex
	bisect builtins bz2 cProfile calendar cgi cgitb chunk cmath cmd code codecs codeop collections colorsys compileall compression concurrent
	configparser contextlib contextvars copy copyreg crypt csv ctypes curses dataclasses datetime dbm decimal difflib dis distutils doctest
	email encodings ensurepip enum errno faulthandler fcntl filecmp fileinput fnmatch fractions ftplib functools gc genericpath getopt getpass
	gettext glob graphlib grp gzip hashlib heapq hmac html http idlelib imaplib imghdr imp importlib inspect io ipaddress itertools json keyword
	lib2to3 linecache locale logging lzma mailbox mailcap marshal math mimetypes mmap modulefinder msilib msvcrt multiprocessing netrc nis
	nntplib nt ntpath nturl2path numbers opcode operator optparse os ossaudiodev pathlib pdb pickle pickletools pipes pkgutil platform plistlib
	poplib posix posixpath pprint profile pstats pty pwd py_compile pyclbr pydoc pydoc_data pyexpat queue quopri random re readline reprlib
	resource rlcompleter runpy sched secrets select selectors shelve shlex shutil signal site smtpd smtplib sndhdr socket socketserver spwd
	sqlite3 sre_compile sre_constants sre_parse ssl stat statistics string stringprep struct subprocess sunau symtable sys sysconfig syslog
	tabnanny tarfile telnetlib tempfile termios textwrap threading time timeit tkinter token tokenize tomllib trace traceback tracemalloc tty
	turtle turtledemo types typing unicodedata unittest urllib uu uuid venv warnings wave weakref webbrowser winreg winsound wsgiref xdrlib xml
	xmlrpc zipapp zipfile zipimport zlib zoneinfo`)
