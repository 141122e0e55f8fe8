//! What a Liberty file says of its cells' behaviour and energy, in ns, pF, pJ and mW.

use std::collections::HashMap;

use liberty_parser::Value;
use liberty_parser::liberty::Group;

use super::function::Function;

pub(crate) struct Library {
    pub volts: f64,
    pub(super) cells: Vec<CellType>,
}

pub(super) struct CellType {
    pub name: String,
    pub area_um2: f64,
    pub leakage_mw: f64,
    pub pins: Vec<Pin>,
    pub behaviour: Behaviour,
}

pub(super) enum Behaviour {
    Logic,
    Flop(Flop),
    ClockGate(ClockGate),
    /// A latch, a flop on the falling edge, or anything else that the flow never uses.
    Unknown,
}

pub(super) struct Flop {
    /// The names of what it holds, and of the inverse.
    pub state: [String; 2],
    pub clock: String,
    pub next: Function,
    pub clear: Option<Function>,
    pub preset: Option<Function>,
}

/// The pins of a gate that latches its enable, for flops on the rising edge.
pub(crate) struct ClockGate {
    pub clock: String,
    pub enable: String,
    pub test: Option<String>,
    pub output: String,
}

pub(super) struct Pin {
    pub name: String,
    pub is_output: bool,
    pub capacitance: f64,
    pub function: Option<Function>,
    /// Internal energy for a toggle of this pin.
    pub energies: Vec<Arc>,
    /// An output's transition time.
    pub slews: Vec<Arc>,
}

/// A rising and a falling table, and the input that causes them.
pub(super) struct Arc {
    pub related: Option<String>,
    tables: Vec<Table>,
}

impl Arc {
    /// The mean of a rise and a fall.
    pub fn at(&self, slew: f64, load: f64) -> f64 {
        self.tables.iter().map(|table| table.at(slew, load)).sum::<f64>() / 2.0
    }
}

/// Values over one or two axes, the last of which changes fastest.
struct Table {
    /// Whether the axis is a load and not a slew, and its points.
    axes: Vec<(bool, Vec<f64>)>,
    values: Vec<f64>,
}

impl Table {
    /// Interpolates, and extrapolates past the ends.
    fn at(&self, slew: f64, load: f64) -> f64 {
        fn within(axes: &[(bool, Vec<f64>)], values: &[f64], at: [f64; 2]) -> f64 {
            let Some(((is_load, points), inner)) = axes.split_first() else { return values[0] };
            let (x, stride) = (at[usize::from(*is_load)], values.len() / points.len());
            let value = |index: usize| within(inner, &values[index * stride..][..stride], at);
            if points.len() == 1 {
                return value(0);
            }
            let high = points.partition_point(|&point| point < x).clamp(1, points.len() - 1);
            let share = (x - points[high - 1]) / (points[high] - points[high - 1]);
            value(high - 1) * (1.0 - share) + value(high) * share
        }
        within(&self.axes, &self.values, [slew, load])
    }
}

fn text(value: &Value) -> String {
    value.to_string().trim_matches('"').to_owned()
}

fn attribute(group: &Group, name: &str) -> Option<String> {
    group.simple_attribute(name).map(text)
}

fn number(group: &Group, name: &str) -> Option<f64> {
    attribute(group, name)?.parse().ok()
}

fn numbers(group: &Group, name: &str) -> Option<Vec<f64>> {
    let each = group.complex_attribute(name)?.iter().map(|value| match value {
        Value::FloatGroup(values) => Some(values.clone()),
        other => text(other).split(',').map(|item| item.trim().parse().ok()).collect(),
    });
    Some(each.collect::<Option<Vec<_>>>()?.concat())
}

fn unquoted(name: &str) -> String {
    name.trim().trim_matches('"').to_owned()
}

/// How many of `unit` a text such as `10ps` is, for a unit with this SI exponent.
fn scale(text: &str, exponent: i32) -> Option<f64> {
    let (count, unit) = text.split_at(text.find(|character: char| character.is_ascii_alphabetic())?);
    let prefix = &unit[..unit.len() - 1];
    let steps = ["", "m", "u", "n", "p", "f"].iter().position(|known| known.eq_ignore_ascii_case(prefix))?;
    Some(count.trim().parse::<f64>().ok()? * 10f64.powi(-3 * steps as i32 - exponent))
}

/// The library's units in ours, and its tables' templates.
struct Reader<'a> {
    time: f64,
    capacitance: f64,
    energy: f64,
    leakage: f64,
    templates: HashMap<String, &'a Group>,
}

impl Library {
    pub fn parse(file: &str) -> Option<Self> {
        let parsed = liberty_parser::parse_lib(file).ok()?;
        let library = parsed.0.first()?;
        let unit =
            |name, usual: &str, exponent| scale(&attribute(library, name).unwrap_or(usual.into()), exponent);
        let load: String = library.complex_attribute("capacitive_load_unit")?.iter().map(text).collect();
        let (capacitance, volt) = (scale(&load, -12)?, unit("voltage_unit", "1V", 0)?);
        let templates = library.iter_subgroups().filter(|group| group.type_.ends_with("_template"));
        let reader = Reader {
            time: unit("time_unit", "1ns", -9)?,
            capacitance,
            energy: capacitance * volt * volt,
            leakage: unit("leakage_power_unit", "1nW", -3)?,
            templates: templates.map(|group| (unquoted(&group.name), group)).collect(),
        };
        let conditions = || number(library.iter_subgroups_of_type("operating_conditions").next()?, "voltage");
        Some(Self {
            volts: number(library, "nom_voltage").or_else(conditions)? * volt,
            cells: library.iter_cells().map(|cell| reader.cell(cell)).collect(),
        })
    }

    pub fn area_um2(&self, cell: &str) -> Option<f64> {
        self.cells.iter().find(|other| other.name == cell).map(|cell| cell.area_um2)
    }

    /// The smallest clock gate that has a test pin, and its name.
    pub fn clock_gate(&self) -> Option<(&str, &ClockGate)> {
        let gates = self.cells.iter().filter_map(|cell| match &cell.behaviour {
            Behaviour::ClockGate(gate) if gate.test.is_some() => Some((cell, gate)),
            _ => None,
        });
        let (cell, gate) = gates.min_by(|a, b| a.0.area_um2.total_cmp(&b.0.area_um2))?;
        Some((&cell.name, gate))
    }
}

impl Reader<'_> {
    fn cell(&self, cell: &Group) -> CellType {
        let states: Vec<_> =
            cell.iter_subgroups_of_type("leakage_power").filter_map(|state| number(state, "value")).collect();
        let mean = states.iter().sum::<f64>() / states.len().max(1) as f64;
        let is_signal = |pin: &&Group| attribute(pin, "direction").is_some_and(|way| way != "internal");
        CellType {
            name: unquoted(&cell.name),
            area_um2: number(cell, "area").unwrap_or(0.0),
            leakage_mw: number(cell, "cell_leakage_power").unwrap_or(mean) * self.leakage,
            pins: cell.iter_pins().filter(is_signal).map(|pin| self.pin(pin)).collect(),
            behaviour: behaviour(cell).unwrap_or(Behaviour::Unknown),
        }
    }

    fn pin(&self, pin: &Group) -> Pin {
        let arcs = |kind, names: &[&str], unit| {
            let arc = |group: &Group| {
                let own = group.iter_subgroups().filter(|table| names.contains(&table.type_.as_str()));
                // A table called `power` stands for both edges.
                let own =
                    own.flat_map(|table| std::iter::repeat_n(table, 1 + usize::from(table.type_ == "power")));
                let tables: Vec<_> = own.filter_map(|table| self.table(table, unit)).collect();
                (!tables.is_empty()).then(|| Arc { related: attribute(group, "related_pin"), tables })
            };
            pin.iter_subgroups_of_type(kind).filter_map(arc).collect()
        };
        Pin {
            name: unquoted(&pin.name),
            is_output: attribute(pin, "direction").is_some_and(|direction| direction == "output"),
            capacitance: number(pin, "capacitance").unwrap_or(0.0) * self.capacitance,
            function: attribute(pin, "function").and_then(|text| Function::parse(&text)),
            energies: arcs("internal_power", &["rise_power", "fall_power", "power"], self.energy),
            slews: arcs("timing", &["rise_transition", "fall_transition"], self.time),
        }
    }

    fn table(&self, table: &Group, unit: f64) -> Option<Table> {
        let template = self.templates.get(&unquoted(&table.name));
        let axis = |position| {
            let is_load = attribute(template?, &format!("variable_{position}"))?.contains("capacitance");
            let index = format!("index_{position}");
            let points = numbers(table, &index).or_else(|| numbers(template?, &index))?;
            let unit = if is_load { self.capacitance } else { self.time };
            Some((is_load, points.iter().map(|point| point * unit).collect::<Vec<_>>()))
        };
        let axes: Vec<_> = (1..=2).map_while(axis).collect();
        let values: Vec<_> = numbers(table, "values")?.iter().map(|value| value * unit).collect();
        let size: usize = axes.iter().map(|(_, points)| points.len()).product();
        (values.len() == size && size > 0).then_some(Table { axes, values })
    }
}

fn behaviour(cell: &Group) -> Option<Behaviour> {
    if let Some(kind) = attribute(cell, "clock_gating_integrated_cell") {
        let pin = |role: &str| {
            let mut pins = cell.iter_pins();
            pins.find(|pin| pin.simple_attribute(&format!("clock_gate_{role}_pin")).is_some())
                .map(|pin| unquoted(&pin.name))
        };
        let gate = ClockGate {
            clock: pin("clock")?,
            enable: pin("enable")?,
            test: pin("test"),
            output: pin("out")?,
        };
        return kind.starts_with("latch_posedge").then_some(Behaviour::ClockGate(gate));
    }
    let Some(flop) = cell.iter_subgroups_of_type("ff").next() else {
        let holds =
            cell.iter_subgroups().any(|group| ["latch", "statetable"].contains(&group.type_.as_str()));
        return (!holds).then_some(Behaviour::Logic);
    };
    let function = |name| Function::parse(&attribute(flop, name)?);
    let (state, inverse) = flop.name.split_once(',')?;
    Some(Behaviour::Flop(Flop {
        state: [state, inverse].map(unquoted),
        clock: function("clocked_on")?.as_variable()?.into(),
        next: function("next_state")?,
        clear: function("clear"),
        preset: function("preset"),
    }))
}
