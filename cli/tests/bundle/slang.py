"""slang's command line, which its Python package does not install."""

import shlex
import sys

from pyslang.driver import Driver

driver = Driver()
driver.addStandardArgs()
accepted = (
    driver.parseCommandLine(shlex.join(sys.argv))
    and driver.processOptions()
    and driver.parseAllSources()
    and driver.runFullCompilation()
)
sys.exit(0 if accepted else 1)
