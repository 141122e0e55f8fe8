/* The whole firmware in one RAM, for LiteX's start-up code. soc.py defines RAM_BASE. */
ENTRY(_start)

STACK_BYTES = 8192;

SECTIONS {
    . = RAM_BASE;
    /* The start-up code is the first file, so the CPU starts in it. */
    .text : { *(.text) *(.text.*) }
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
    .data : ALIGN(4) { _fdata = .; *(.data .data.* .sdata .sdata.*) . = ALIGN(4); _edata = .; }
    _fdata_rom = _fdata;
    .bss : ALIGN(4) { _fbss = .; *(.bss .bss.* .sbss .sbss.* COMMON) . = ALIGN(4); _ebss = .; }
    .noinit (NOLOAD) : { *(.noinit) . = ALIGN(16) + STACK_BYTES; _fstack = .; }
    /DISCARD/ : { *(.eh_frame) }
}
