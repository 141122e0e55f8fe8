<?xml version="1.0" encoding="UTF-8"?>
<!-- IP-XACT (IEEE 1685-2009), which makes this folder an IP repository for Vivado. Written by `pecring generate`. -->
<spirit:component xmlns:spirit="http://www.spiritconsortium.org/XMLSchema/SPIRIT/1685-2009" xmlns:xilinx="http://www.xilinx.com">
  <spirit:vendor>pecring</spirit:vendor>
  <spirit:library>ip</spirit:library>
  <spirit:name>{{ prefix }}_axi</spirit:name>
  <spirit:version>{{ version }}</spirit:version>
  <spirit:busInterfaces>
{% for interface in interfaces %}
    <spirit:busInterface>
      <spirit:name>{{ interface.name }}</spirit:name>
      <spirit:busType spirit:vendor="xilinx.com" spirit:library="{{ interface.library }}" spirit:name="{{ interface.kind }}" spirit:version="1.0"/>
      <spirit:abstractionType spirit:vendor="xilinx.com" spirit:library="{{ interface.library }}" spirit:name="{{ interface.kind }}_rtl" spirit:version="1.0"/>
{% if interface.kind != "aximm" %}
      <spirit:{{ "master" if interface.is_manager else "slave" }}/>
{% elif interface.is_manager %}
      <spirit:master><spirit:addressSpaceRef spirit:addressSpaceRef="m_axi"/></spirit:master>
{% else %}
      <spirit:slave><spirit:memoryMapRef spirit:memoryMapRef="s_axil"/></spirit:slave>
{% endif %}
      <spirit:portMaps>
{% for port in ports if port.interface == interface.name %}
        <spirit:portMap>
          <spirit:logicalPort><spirit:name>{{ port.role }}</spirit:name></spirit:logicalPort>
          <spirit:physicalPort><spirit:name>{{ port.name }}</spirit:name></spirit:physicalPort>
        </spirit:portMap>
{% endfor %}
      </spirit:portMaps>
      <spirit:parameters>
{% for key, value in interface.parameters %}
        <spirit:parameter>
          <spirit:name>{{ key }}</spirit:name>
          <spirit:value>{{ value }}</spirit:value>
        </spirit:parameter>
{% endfor %}
      </spirit:parameters>
    </spirit:busInterface>
{% endfor %}
  </spirit:busInterfaces>
  <spirit:addressSpaces>
    <spirit:addressSpace>
      <spirit:name>m_axi</spirit:name>
      <spirit:range>{{ address_range }}</spirit:range>
      <spirit:width>{{ bus_bits }}</spirit:width>
    </spirit:addressSpace>
  </spirit:addressSpaces>
  <spirit:memoryMaps>
    <spirit:memoryMap>
      <spirit:name>s_axil</spirit:name>
      <spirit:addressBlock>
        <spirit:name>registers</spirit:name>
        <spirit:baseAddress>0</spirit:baseAddress>
        <spirit:range>{{ register_bytes }}</spirit:range>
        <spirit:width>32</spirit:width>
        <spirit:usage>register</spirit:usage>
      </spirit:addressBlock>
    </spirit:memoryMap>
  </spirit:memoryMaps>
  <spirit:model>
    <spirit:views>
{% for view, flow in [("xilinx_anylanguagesynthesis", "synthesis"), ("xilinx_anylanguagebehavioralsimulation", "simulation")] %}
      <spirit:view>
        <spirit:name>{{ view }}</spirit:name>
        <spirit:envIdentifier>:vivado.xilinx.com:{{ flow }}</spirit:envIdentifier>
        <spirit:language>Verilog</spirit:language>
        <spirit:modelName>{{ prefix }}_axi</spirit:modelName>
        <spirit:fileSetRef><spirit:localName>sources</spirit:localName></spirit:fileSetRef>
      </spirit:view>
{% endfor %}
    </spirit:views>
    <spirit:ports>
{% for port in ports %}
      <spirit:port>
        <spirit:name>{{ port.name }}</spirit:name>
        <spirit:wire>
          <spirit:direction>{{ "in" if port.is_input else "out" }}</spirit:direction>
{% if port.high %}
          <spirit:vector><spirit:left>{{ port.high }}</spirit:left><spirit:right>0</spirit:right></spirit:vector>
{% endif %}
        </spirit:wire>
      </spirit:port>
{% endfor %}
    </spirit:ports>
  </spirit:model>
  <spirit:fileSets>
    <spirit:fileSet>
      <spirit:name>sources</spirit:name>
{% for path in sources %}
      <spirit:file><spirit:name>{{ path }}</spirit:name><spirit:fileType>systemVerilogSource</spirit:fileType></spirit:file>
{% endfor %}
      <spirit:file><spirit:name>amd/{{ prefix }}_axi.v</spirit:name><spirit:fileType>verilogSource</spirit:fileType></spirit:file>
    </spirit:fileSet>
  </spirit:fileSets>
  <spirit:description>A sparse int8 neural accelerator with AXI4 and AXI4-Lite ports</spirit:description>
  <spirit:vendorExtensions>
    <xilinx:coreExtensions>
      <xilinx:supportedFamilies>
{% for family in ["spartan7", "artix7", "kintex7", "virtex7", "zynq", "kintexu", "virtexu", "artixuplus", "kintexuplus", "virtexuplus", "zynquplus"] %}
        <xilinx:family xilinx:lifeCycle="Pre-Production">{{ family }}</xilinx:family>
{% endfor %}
      </xilinx:supportedFamilies>
      <xilinx:taxonomies><xilinx:taxonomy>/UserIP</xilinx:taxonomy></xilinx:taxonomies>
      <xilinx:displayName>{{ prefix }}_axi</xilinx:displayName>
      <xilinx:coreRevision>1</xilinx:coreRevision>
    </xilinx:coreExtensions>
  </spirit:vendorExtensions>
</spirit:component>
