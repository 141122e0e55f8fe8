//! A running design, driven through its ports.

use std::ffi::{CStr, CString, c_void};
use std::path::Path;

use pecring_tools::{Progress, at};

use crate::Error;
use crate::ffi::Functions;

const PROGRESS_CYCLES: u64 = 1000;

/// A built design.
#[derive(Clone, Copy, Debug)]
pub struct Model {
    functions: Functions,
    /// An input that has these bytes from before the first reset.
    pub tied: Option<(&'static str, &'static [u8])>,
    /// An instance that runs this many cycles fails.
    pub cycle_limit: u64,
    pub observer: Option<&'static dyn Observer>,
}

/// Sees every instance of a model just before it is dropped.
pub trait Observer: Sync + std::fmt::Debug {
    fn finished(&self, sim: &mut Sim);
}

/// A port of a design: quicker than its name.
#[derive(Clone, Copy, Debug)]
pub struct Pin(usize);

/// A port's name or its [`Pin`].
pub trait ToPin {
    fn to_pin(self, sim: &Sim) -> Pin;
}

impl ToPin for Pin {
    #[inline]
    fn to_pin(self, _: &Sim) -> Pin {
        self
    }
}

impl ToPin for &str {
    #[track_caller]
    fn to_pin(self, sim: &Sim) -> Pin {
        sim.pin(self)
    }
}

struct Port {
    name: String,
    data: *mut u8,
    width: u32,
    is_input: bool,
}

/// One instance of a design. A cycle is: set inputs, get outputs, [`Sim::tick`].
///
/// The clock is `clk_i` and the reset `rst_ni`, where the design has them.
pub struct Sim {
    model: Model,
    handle: *mut c_void,
    ports: Vec<Port>,
    clock: Option<Pin>,
    cycle: u64,
    inputs_changed: bool,
    clock_is_low: bool,
    failure: Option<String>,
    /// Shows the cycle count from time to time.
    pub progress: Option<Progress>,
}

/// Creates the file, so that a bad path is an error here and not a silent failure in C++.
fn output_path(path: &Path) -> Result<CString, Error> {
    std::fs::File::create(path).map_err(at(path))?;
    Ok(CString::new(path.as_os_str().as_encoded_bytes()).expect("a path that opens has no NUL"))
}

impl Model {
    /// # Safety
    /// `functions` must be a `pecring_model` that stays loaded.
    pub unsafe fn linked(functions: *const Functions) -> Model {
        Model { functions: unsafe { *functions }, tied: None, cycle_limit: u64::MAX, observer: None }
    }

    pub(crate) fn load(path: &Path, symbol: &str) -> Result<Model, Error> {
        let failed = |cause| Error::Load { path: path.into(), cause };
        // SAFETY: the library was built from the shim. It is never unloaded, as its thread-locals have destructors.
        unsafe {
            let library = std::mem::ManuallyDrop::new(libloading::Library::new(path).map_err(failed)?);
            Ok(Model::linked(*library.get::<*const Functions>(symbol.as_bytes()).map_err(failed)?))
        }
    }

    /// The name and the width of each port, and whether it is an input.
    pub fn ports(self) -> Vec<(String, u32, bool)> {
        let unobserved = Model { observer: None, ..self };
        unobserved
            .create(0, None)
            .ports
            .iter()
            .map(|port| (port.name.clone(), port.width, port.is_input))
            .collect()
    }

    fn create(self, seed: u64, wave: Option<CString>) -> Sim {
        let seed = (seed % i32::MAX as u64) as i32 + 1;
        // SAFETY: the calls follow model.h, and the ports live as long as the instance.
        let (handle, ports) = unsafe {
            let handle =
                (self.functions.create)(seed, wave.as_ref().map_or(std::ptr::null(), |wave| wave.as_ptr()));
            let mut count = 0;
            let first = (self.functions.ports)(handle, &mut count);
            let ports = (0..count as usize).map(|index| &*first.add(index)).map(|port| Port {
                name: CStr::from_ptr(port.name).to_string_lossy().into(),
                data: port.data.cast(),
                width: port.width,
                is_input: port.is_input != 0,
            });
            (handle, ports.collect())
        };
        Sim {
            model: self,
            handle,
            ports,
            clock: None,
            cycle: 0,
            inputs_changed: true,
            clock_is_low: false,
            failure: None,
            progress: None,
        }
    }

    /// An instance just out of reset, with its inputs at zero. All other state is random by `seed`.
    /// `wave` names an FST file, for a model built with that feature.
    pub fn start(self, seed: u64, wave: Option<&Path>) -> Result<Sim, Error> {
        let mut sim = self.create(seed, wave.map(output_path).transpose()?);
        sim.clock = sim.find("clk_i");
        for pin in (0..sim.ports.len()).map(Pin) {
            if sim.ports[pin.0].is_input {
                sim.set(pin, 0);
            }
        }
        self.tied.into_iter().for_each(|(port, value)| sim.set_bytes(port, value));
        sim.reset()?;
        sim.cycle = 0;
        Ok(sim)
    }
}

impl Sim {
    /// The port with this name, whose `_i` or `_o` may be left out.
    pub fn find(&self, name: &str) -> Option<Pin> {
        self.ports
            .iter()
            .position(|port| matches!(port.name.strip_prefix(name), Some("" | "_i" | "_o")))
            .map(Pin)
    }

    #[track_caller]
    pub fn pin(&self, name: &str) -> Pin {
        let Some(pin) = self.find(name) else {
            let names: Vec<_> = self.ports.iter().map(|port| port.name.as_str()).collect();
            panic!("the design has no port `{name}`; it has {}", names.join(", "))
        };
        pin
    }

    #[track_caller]
    pub fn width(&self, port: impl ToPin) -> u32 {
        self.ports[port.to_pin(self).0].width
    }

    /// Clock edges since the start.
    pub fn cycle(&self) -> u64 {
        self.cycle
    }

    /// Sets an input to the low bits of `value`.
    #[inline]
    #[track_caller]
    pub fn set(&mut self, port: impl ToPin, value: u64) {
        let pin = port.to_pin(self);
        let Port { data, width, is_input, .. } = self.ports[pin.0];
        if width > 8 || !is_input {
            return self.set_bytes(pin, &value.to_le_bytes());
        }
        // SAFETY: every port has at least one byte.
        unsafe { *data = value as u8 & (u8::MAX >> (8 - width)) };
        self.inputs_changed = true;
    }

    /// Sets an input from little-endian bytes, cut or padded with zeros to its width.
    #[track_caller]
    pub fn set_bytes(&mut self, port: impl ToPin, value: &[u8]) {
        let port = &self.ports[port.to_pin(self).0];
        assert!(port.is_input, "`{}` is an output", port.name);
        let size = port.width.div_ceil(8) as usize;
        // SAFETY: the port has at least this many bytes, and `self` is borrowed exclusively.
        let bytes = unsafe { std::slice::from_raw_parts_mut(port.data, size) };
        let given = value.len().min(size);
        bytes[..given].copy_from_slice(&value[..given]);
        bytes[given..].fill(0);
        bytes[size - 1] &= u8::MAX >> (size as u32 * 8 - port.width);
        self.inputs_changed = true;
    }

    /// A port's low 64 bits, once the inputs set so far have taken effect.
    #[inline]
    #[track_caller]
    pub fn get(&mut self, port: impl ToPin) -> u64 {
        match self.bytes(port) {
            &[byte] => byte.into(),
            bytes => bytes.iter().take(8).rev().fold(0, |value, byte| value << 8 | u64::from(*byte)),
        }
    }

    #[inline]
    #[track_caller]
    pub fn is_high(&mut self, port: impl ToPin) -> bool {
        self.get(port) != 0
    }

    /// A port as little-endian bytes, once the inputs set so far have taken effect.
    #[inline]
    #[track_caller]
    pub fn bytes(&mut self, port: impl ToPin) -> &[u8] {
        if self.inputs_changed {
            self.evaluate(false);
        }
        let port = &self.ports[port.to_pin(self).0];
        // SAFETY: the port has at least this many bytes, and nothing changes them while `self` is borrowed.
        unsafe { std::slice::from_raw_parts(port.data, port.width.div_ceil(8) as usize) }
    }

    fn evaluate(&mut self, clock: bool) {
        if let Some(pin) = self.clock {
            self.set(pin, clock.into());
        }
        (self.inputs_changed, self.clock_is_low) = (false, !clock);
        if self.failure.is_none() {
            // SAFETY: the handle is live, and the result is null or a C string.
            let failure =
                unsafe { (self.model.functions.eval)(self.handle).as_ref().map(|text| CStr::from_ptr(text)) };
            self.failure = failure.map(|text| first_message(&text.to_string_lossy()));
        }
    }

    /// A rising clock edge. After a failed assertion the design stands still, and every tick is an error.
    pub fn tick(&mut self) -> Result<(), Error> {
        if self.inputs_changed || !self.clock_is_low {
            self.evaluate(false);
        }
        self.evaluate(true);
        if let Some(message) = &self.failure {
            return Err(Error::Assertion { cycle: self.cycle, message: message.clone() });
        }
        self.cycle += 1;
        if let Some(progress) = self.progress.as_ref().filter(|_| self.cycle.is_multiple_of(PROGRESS_CYCLES))
        {
            progress.detail(format!("cycle {}", self.cycle));
        }
        if self.cycle == self.model.cycle_limit {
            self.failure = Some("it has run for too long".into());
        }
        Ok(())
    }

    /// Holds `rst_ni` low for a few cycles.
    pub fn reset(&mut self) -> Result<(), Error> {
        let Some(reset) = self.find("rst_ni") else { return Ok(()) };
        // Verilator sees an asynchronous reset only at an edge, so it must fall before the clock rises.
        self.set(reset, 1);
        self.evaluate(false);
        self.set(reset, 0);
        (0..4).try_for_each(|_| self.tick())?;
        self.set(reset, 1);
        Ok(())
    }

    /// A line for each coverage point, for a model built with that feature. Its fields are Verilator's page, file,
    /// line, column and comment, with a tab after each. All instances of a model give the same string.
    pub fn points(&self) -> &'static str {
        // SAFETY: the handle is live, and the string is a constant of a library that stays loaded.
        let names =
            unsafe { CStr::from_ptr((self.model.functions.coverage)(self.handle, std::ptr::null_mut())) };
        names.to_str().expect("the sources are UTF-8")
    }

    /// Whether each of [`Sim::points`] has been reached.
    pub fn reached(&self) -> Vec<bool> {
        let mut reached = vec![false; self.points().lines().count()];
        // SAFETY: the handle is live, and there is a byte for each point, which becomes 0 or 1.
        unsafe { (self.model.functions.coverage)(self.handle, reached.as_mut_ptr().cast()) };
        reached
    }
}

fn first_message(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    line.split_once("%Error: ")
        .map_or(line, |(_, message)| message)
        .trim_end_matches(": 'assert' failed.")
        .into()
}

impl Drop for Sim {
    fn drop(&mut self) {
        self.model.observer.into_iter().for_each(|observer| observer.finished(self));
        // SAFETY: the handle is live, and is not used again.
        unsafe { (self.model.functions.destroy)(self.handle) }
    }
}
