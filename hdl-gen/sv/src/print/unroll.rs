//! Takes the body of a generate loop of one turn out of its loop.

use std::collections::HashMap;

use crate::Module;
use crate::module::Item;

/// The module's items without those loops. One stays if a name inside it is used elsewhere too.
pub fn without_single_turns(module: &Module) -> Vec<Item> {
    let mut uses = HashMap::new();
    module.ports.iter().for_each(|port| *uses.entry(port.name.to_owned()).or_default() += 1);
    count(&module.items, &mut uses);
    unroll(&module.items, &uses)
}

fn name(item: &Item) -> Option<String> {
    match item {
        Item::Declare(signal) => Some(signal.to_string()),
        Item::Generate { label: name, .. } | Item::Property { name, .. } => Some(name.to_string()),
        Item::Instance(instance) => Some(instance.name.into()),
        _ => None,
    }
}

fn count(items: &[Item], uses: &mut HashMap<String, u32>) {
    for item in items {
        name(item).into_iter().for_each(|name| *uses.entry(name).or_default() += 1);
        if let Item::Generate { items, .. } = item {
            count(items, uses);
        }
    }
}

fn unroll(items: &[Item], uses: &HashMap<String, u32>) -> Vec<Item> {
    let expand = |item: &Item| {
        let &Item::Generate { label, variable, ref items } = item else { return vec![item.clone()] };
        let items = unroll(items, uses);
        if variable.is_single() && items.iter().filter_map(name).all(|name| uses[&name] == 1) {
            items
        } else {
            vec![Item::Generate { label, variable, items }]
        }
    };
    items.iter().flat_map(expand).collect()
}
