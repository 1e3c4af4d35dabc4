"""`python -m otelconv`"""

from otelconv.cli import main

main()
