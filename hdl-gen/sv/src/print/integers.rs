//! Declares the integers that a module's text names.

use std::collections::BTreeSet;

use super::expr::Printer;
use super::layout::Page;
use crate::Module;

/// A keyword, a name and a value.
type Row = (&'static str, String, String);

/// The declarations for the module's header, which has all that its ports need, and those for its body.
/// Yosys cannot import a package, so a module repeats the sizes that it uses.
pub fn declarations(
    printer: Printer,
    package: &str,
    module: &Module,
    ports: &Page,
    body: &Page,
) -> [Vec<String>; 2] {
    let (used, locals) = used_locals(module, [ports, body]);
    let early = Needs::of(module, &[ports, &locals]);
    let all = Needs::of(module, &[ports, &locals, body]);
    for name in all.sizes.iter().chain(&all.derived) {
        assert!(!module.declares(name), "`{name}` is both a size and a name of its own in `{}`", module.name);
    }

    let import = |size: &String| ("localparam", size.clone(), printer.qualified(package, size));
    let derive = |name: &String| ("localparam", name.clone(), derivation(name).1);
    let parameters = module
        .parameters
        .iter()
        .map(|(name, value)| ("parameter", name.to_string(), value.value().to_string()));
    let header =
        parameters.chain(early.sizes.iter().map(import)).chain(used).chain(early.derived.iter().map(derive));
    let inner = all
        .sizes
        .difference(&early.sizes)
        .map(import)
        .chain(all.derived.difference(&early.derived).map(derive));
    [aligned(header.collect()), aligned(inner.collect())]
}

/// The local sizes that the text names, and a page of their values. Some builds leave out all uses of one.
fn used_locals(module: &Module, pages: [&Page; 2]) -> (Vec<Row>, Page) {
    let (mut rows, mut values) = (Vec::new(), Page::default());
    for (name, value) in module.locals.iter().rev() {
        let names = |page: &Page| {
            let mut words = page.text.split(|character: char| !character.is_alphanumeric());
            words.any(|word| word == *name)
                || page.derived.iter().any(|derived| derivation(derived).0 == *name)
        };
        if pages.into_iter().chain([&values]).any(names) {
            values.line(&format!("{value:#}"));
            rows.insert(0, ("localparam", name.to_string(), format!("{value:#}")));
        }
    }
    (rows, values)
}

struct Needs {
    sizes: BTreeSet<String>,
    derived: BTreeSet<String>,
}

impl Needs {
    fn of(module: &Module, pages: &[&Page]) -> Self {
        let derived: BTreeSet<_> = pages.iter().flat_map(|page| page.derived.clone()).collect();
        let bases = derived.iter().map(|name| derivation(name).0).filter(|base| !module.declares(base));
        let sizes = pages.iter().flat_map(|page| page.sizes.clone()).chain(bases.map(String::from)).collect();
        Self { sizes, derived }
    }
}

/// The name that a derived width follows from, and its value.
fn derivation(name: &str) -> (&str, String) {
    match name.strip_prefix("Log2") {
        Some(base) => (base, format!("$clog2({base})")),
        None => {
            let base = &name[..name.len() - 1];
            (base, format!("$clog2({base}+1)"))
        }
    }
}

fn aligned(rows: Vec<Row>) -> Vec<String> {
    let keywords = rows.iter().map(|row| row.0.len()).max().unwrap_or(0);
    let names = rows.iter().map(|row| row.1.len()).max().unwrap_or(0);
    rows.iter()
        .map(|(keyword, name, value)| format!("{keyword:keywords$} int unsigned {name:names$} = {value}"))
        .collect()
}
