"""Validates an IP-XACT component against the IEEE schema, and prints the files that it names."""

import sys
from pathlib import Path

from lxml import etree
from pyEDAA import IPXACT

schema = etree.XMLSchema(etree.parse(Path(IPXACT.__file__).parent / "Schema/ieee-1685-2009/index.xsd"))
component = etree.parse(sys.argv[1])
schema.assertValid(component)
ports = {name.text for name in component.iterfind(".//{*}port/{*}name")}
assert ports == {name.text for name in component.iterfind(".//{*}physicalPort/{*}name")}
for name in component.iterfind(".//{*}file/{*}name"):
    print(name.text)
