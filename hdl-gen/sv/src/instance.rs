//! Instances and their connections.

use std::{panic::Location, sync::Arc};

use crate::module::{CLOCK, Item, RESET};
use crate::{Bundle, Dim, Direction, Expr, Module, Port, Signals, Stream, Value, Wire};

#[derive(Clone, Debug)]
pub(crate) struct Instance {
    pub module: Arc<Module>,
    pub name: &'static str,
    pub connections: Vec<(Port, Expr)>,
    pub origin: &'static Location<'static>,
}

/// An instance whose ports are being connected.
#[must_use = "an instance is added by `done`"]
pub struct InstanceBuilder<'a> {
    parent: &'a mut Module,
    instance: Instance,
}

impl Module {
    /// Starts an instance. Its clock, reset and globals connect themselves, unless given.
    #[track_caller]
    pub fn instance(&mut self, module: &Module, name: &str) -> InstanceBuilder<'_> {
        let (module, name) = (Arc::new(module.clone()), self.claim(name));
        let instance = Instance { module, name, connections: Vec::new(), origin: Location::caller() };
        InstanceBuilder { parent: self, instance }
    }

    /// What a port of `child` connects itself to, if anything.
    pub(crate) fn implied(&mut self, child: &Module, port: Port) -> Option<Expr> {
        match port.name {
            CLOCK => Some(self.clock()),
            RESET => Some(self.reset()),
            name => {
                let stem =
                    name.strip_suffix("_i").filter(|_| child.globals.iter().any(|own| own.name == name))?;
                Some(self.global(stem, port.signal.dim()))
            }
        }
    }
}

impl InstanceBuilder<'_> {
    /// Gives parameters in terms of the parent's own. The values are those that the module was built with.
    #[track_caller]
    pub fn parameters(mut self, values: &[(&str, Dim)]) -> Self {
        let module = Arc::make_mut(&mut self.instance.module);
        for &(name, value) in values {
            let Some(parameter) = module.parameters.iter().position(|(other, _)| *other == name) else {
                panic!("`{}` has no parameter `{name}`", module.name)
            };
            let built = module.parameters[parameter].1.value();
            assert!(built == value.value(), "`{}` was built with `{name}` = {built}", module.name);
            module.parameters[parameter].1 = value;
        }
        self
    }

    /// Connects a port, whose `_i` or `_o` may be left out where only one port fits.
    #[track_caller]
    pub fn port(mut self, name: &str, value: impl Into<Value>) -> Self {
        let (module, ports) = (self.instance.module.name, self.instance.module.ports());
        let fits = |port: &&Port| matches!(port.name.strip_prefix(name), Some("" | "_i" | "_o"));
        let [&port] = ports.iter().filter(fits).collect::<Vec<_>>()[..] else {
            let names: Vec<_> = ports.iter().map(|port| port.name).collect();
            panic!("`{name}` does not name one port of `{module}`, which has {}", names.join(", "))
        };
        assert!(self.connection(port).is_none(), "port `{}` is connected twice", port.name);
        let value = value.into();
        let mut ty = port.signal.ty();
        if !matches!(value, Value::Expr(_)) {
            // The module's parameters have no meaning in its parent.
            ty.width = port.width.into();
        }
        let value = value.typed(ty, &port.name);
        let value = if port.direction == Direction::Output { value.target() } else { value };
        self.instance.connections.push((port, value));
        self
    }

    #[track_caller]
    pub fn ports(mut self, connections: &[(&str, Expr)]) -> Self {
        for (name, value) in connections {
            self = self.port(name, *value);
        }
        self
    }

    /// Connects each signal to the port of the same name, whichever of them ends in `_i` or `_o`.
    #[track_caller]
    pub fn alike(mut self, signals: impl Signals) -> Self {
        for signal in signals.list() {
            let name = signal.to_string();
            let exact = self.instance.module.ports().iter().any(|port| port.name == name);
            let stem = name.strip_suffix("_i").or(name.strip_suffix("_o")).filter(|_| !exact);
            self = self.port(stem.unwrap_or(&name), signal);
        }
        self
    }

    /// Connects each member of a bundle to the port of its name after `prefix`.
    #[track_caller]
    pub fn bundle(mut self, prefix: &str, bundle: impl Bundle) -> Self {
        for (name, member) in bundle.members() {
            self = self.port(&format!("{prefix}{name}"), member);
        }
        self
    }

    #[track_caller]
    pub fn stream(self, name: &str, stream: Stream<impl Wire>) -> Self {
        self.port(&format!("{name}_valid"), stream.valid)
            .port(&format!("{name}_ready"), stream.ready)
            .port(&format!("{name}_data"), stream.data)
    }

    /// A parameter that was given as a number and is the width of a port takes the name of what is connected there.
    fn name_parameters(&mut self) {
        let Instance { module, connections, .. } = &mut self.instance;
        for (name, value) in
            Arc::make_mut(module).parameters.iter_mut().filter(|(_, value)| value.number().is_some())
        {
            let sized = connections.iter().filter(|(port, _)| port.ty().width.name() == Some(name));
            *value =
                sized.map(|(_, signal)| signal.dim()).find(|dim| dim.number().is_none()).unwrap_or(*value);
        }
    }

    fn connection(&self, port: Port) -> Option<Expr> {
        self.instance.connections.iter().find(|(other, _)| other.name == port.name).map(|(_, value)| *value)
    }

    #[track_caller]
    pub fn done(mut self) {
        let mut ordered = Vec::new();
        for port in self.instance.module.ports() {
            let Some(value) =
                self.connection(port).or_else(|| self.parent.implied(&self.instance.module, port))
            else {
                panic!("port `{}` of `{}` is left open", port.name, self.instance.name)
            };
            ordered.push((port, value));
        }
        self.instance.connections = ordered;
        self.name_parameters();
        self.parent.add(Item::Instance(self.instance));
    }
}
