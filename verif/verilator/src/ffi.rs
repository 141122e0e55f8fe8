//! The C interface in Rust, written out so that users need no libclang. A test in `verif` holds it to
//! what bindgen makes of the header.

use std::ffi::{c_char, c_void};

pub const HEADER: &str = include_str!("../shim/model.h");

#[repr(C)]
pub struct Port {
    pub name: *const c_char,
    pub data: *mut c_void,
    pub width: u32,
    pub is_input: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Functions {
    pub create: unsafe extern "C" fn(i32, *const c_char) -> *mut c_void,
    pub destroy: unsafe extern "C" fn(*mut c_void),
    pub ports: unsafe extern "C" fn(*mut c_void, *mut u32) -> *const Port,
    pub eval: unsafe extern "C" fn(*mut c_void) -> *const c_char,
    pub coverage: unsafe extern "C" fn(*mut c_void, *mut u8) -> *const c_char,
}
