import argparse

from benchmarks import inputs

parser = argparse.ArgumentParser(description=inputs.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("names", nargs="+", choices=inputs.NAMES, metavar="NAME", help=", ".join(inputs.NAMES))
parser.add_argument("--mb", type=float, default=200)
parser.add_argument("--cache", default=inputs.CACHE, metavar="FOLDER")
options = parser.parse_args()
for name in options.names:
    print(inputs.prepared(name, int(options.mb * 1e6), options.cache))
