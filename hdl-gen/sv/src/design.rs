//! A whole design: a package and every module under a top.

use crate::{Module, Package, instance::Instance, module::Item, names::identifier, print};

#[derive(Clone, Debug)]
pub struct Design {
    package: Package,
    /// One of each module, each after those that it instantiates.
    pub(crate) modules: Vec<Module>,
    prefix: &'static str,
    /// Starts every file.
    header: &'static str,
    /// What stands for the printed files.
    edited: Option<Vec<(String, String)>>,
}

/// Where a module is instantiated.
#[derive(Clone, Debug)]
pub struct Placement {
    pub path: Vec<&'static str>,
    /// The module that holds each instance of the path.
    pub parents: Vec<&'static str>,
    pub copies: u32,
    pub parameters: std::collections::BTreeMap<&'static str, u32>,
}

impl Design {
    /// Collects and checks the modules under `top`. Every name in the design starts with `<prefix>_`.
    #[track_caller]
    pub fn new(package: &Package, top: &Module, prefix: &str) -> Design {
        let prefix = identifier(&format!("{prefix}_"));
        let mut design =
            Design { package: package.clone(), modules: Vec::new(), prefix, header: "", edited: None };
        design.collect(top);
        design
    }

    pub fn with_prefix(self, prefix: &str) -> Design {
        Design { prefix: identifier(&format!("{prefix}_")), ..self }
    }

    /// The design with these lines at the start of every file.
    pub fn with_header(self, header: &'static str) -> Design {
        Design { header, ..self }
    }

    /// The design as someone has edited its text, which [`Design::files`] then gives.
    pub fn with_files(self, files: Vec<(String, String)>) -> Design {
        Design { edited: Some(files), ..self }
    }

    /// The design with `@(posedge clk_i iff enable)` for `@(posedge clk_i) if (enable)`, in the registers
    /// without a reset of each module whose name `chosen` accepts. The two mean the same, but a simulator
    /// then skips the logic behind a register that holds. Yosys does not read this form.
    pub fn with_enables_as_events(mut self, chosen: impl Fn(&str) -> bool) -> Design {
        self.modules.iter_mut().for_each(|module| module.enables_as_events = chosen(module.name));
        self
    }

    fn collect(&mut self, module: &Module) {
        self.collect_instances(&module.items);
        module.check();
        let Some(first) = self.modules.iter().find(|other| other.name == module.name) else {
            let mut own = module.clone();
            // A default cannot name a parameter of the parent.
            own.parameters.iter_mut().for_each(|(_, value)| *value = value.value().into());
            return self.modules.push(own);
        };
        let mut other = module.clone();
        other.parameters.iter_mut().zip(&first.parameters).for_each(|(own, first)| own.1 = first.1);
        let (first, other) = (self.print(first), self.print(&other));
        if let Some((a, b)) = first.lines().zip(other.lines()).find(|(a, b)| a != b) {
            panic!("two modules called `{}` differ in more than their parameters:\n{a}\n{b}", module.name);
        }
    }

    fn print(&self, module: &Module) -> String {
        print::module(module, self.prefix, self.package.name)
    }

    fn collect_instances(&mut self, items: &[Item]) {
        for item in items {
            match item {
                Item::Instance(instance) => self.collect(&instance.module),
                Item::Generate { items, .. } => self.collect_instances(items),
                _ => {}
            }
        }
    }

    /// The module with this name, and that name with the prefix.
    pub fn module(&self, name: &str) -> Option<(String, &Module)> {
        self.modules
            .iter()
            .find(|module| module.name == name)
            .map(|module| (format!("{}{name}", self.prefix), module))
    }

    pub fn top(&self) -> &Module {
        self.modules.last().expect("a design has a top")
    }

    /// Every instance of the module `name`: its path from the top and its parameters, with how many
    /// copies the generate loops on that path make.
    pub fn instances_of(&self, name: &str) -> Vec<Placement> {
        fn visit(items: &[Item], name: &str, parent: &Placement, found: &mut Vec<Placement>) {
            for item in items {
                match item {
                    Item::Generate { variable, items, .. } => {
                        let copies = parent.copies * variable.count.value();
                        visit(items, name, &Placement { copies, ..parent.clone() }, found)
                    }
                    Item::Instance(Instance { module, name: label, .. }) => {
                        let mut own = parent.clone();
                        own.path.push(label);
                        let parents = [&own.parents[..], &[module.name]].concat();
                        visit(&module.items, name, &Placement { parents, ..own.clone() }, found);
                        if module.name == name {
                            own.parameters
                                .extend(module.parameters.iter().map(|(name, value)| (*name, value.value())));
                            found.push(own);
                        }
                    }
                    _ => {}
                }
            }
        }
        let (mut found, (path, parameters)) = (Vec::new(), Default::default());
        let top = Placement { path, parents: vec![self.top().name], copies: 1, parameters };
        visit(&self.top().items, name, &top, &mut found);
        found
    }

    /// What starts every module's name, before the underscore.
    pub fn prefix(&self) -> &'static str {
        &self.prefix[..self.prefix.len() - 1]
    }

    /// The top module's name, with the prefix.
    pub fn top_name(&self) -> String {
        format!("{}{}", self.prefix, self.top().name)
    }

    /// Each file's name and text, in an order in which tools can read them.
    pub fn files(&self) -> Vec<(String, String)> {
        if let Some(files) = &self.edited {
            return files.clone();
        }
        let file =
            |name, text: String| (format!("{}{name}.sv", self.prefix), format!("{}{text}", self.header));
        let package = file(self.package.name, print::package(&self.package, self.prefix));
        let modules = self.modules.iter().map(|module| file(module.name, self.print(module)));
        let is_checked = self.modules.iter().any(|module| !module.handshakes.is_empty());
        let checker = is_checked.then(|| file(print::CHECKER, print::checker(self.prefix)));
        std::iter::once(package).chain(checker).chain(modules).collect()
    }
}

impl Module {
    /// Checks this module and prints it alone, for a package called `pkg`.
    pub fn text(&self, prefix: &str) -> String {
        self.check();
        print::module(self, &format!("{prefix}_"), "pkg")
    }
}
