"""Itemsets, rules and sequences against pyfim and rusket.

python -m benchmarks.patterns speed [PART_OF_A_NAME ...]    # such as closed/ or retail/5
python -m benchmarks.patterns memory [PART_OF_A_NAME ...]
python -m benchmarks.patterns commands
python -m benchmarks.patterns refusal
"""

import argparse

from benchmarks.patterns import commands, memory, speed
from benchmarks.patterns.cases import CASES

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("what", choices=["speed", "memory", "commands", "refusal"], nargs="?", default="speed")
parser.add_argument("names", nargs="*")
arguments = parser.parse_args()
cases = [case for case in CASES if any(name in str(case) for name in arguments.names or [""])]

match arguments.what:
    case "speed":
        speed.report(cases)
    case "memory":
        memory.report(cases)
    case "commands":
        commands.report_times()
    case "refusal":
        commands.report_refusals()
