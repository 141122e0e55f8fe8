//! Loops whose number of turns is known beforehand. They are unrolled.

use super::{Call, File, Operator, Slot, operators};
use crate::import::{Lowered, Refusal, Value};
use crate::limits;
use std::collections::{HashMap, HashSet};

const VARYING: &str = "its condition must only compare counters that start from constants";

/// Evaluates a loop's condition on its values.
fn continues(condition: &File, values: &[Value]) -> Lowered<bool> {
    let number = |value: &Value| value.numbers().filter(|array| array.len() == 1).map(|array| array.get(0));
    let given = condition.inputs.iter().zip(values);
    let mut known: HashMap<_, _> = given.map(|(&index, value)| (index, number(value))).collect();
    for operator in &condition.operators {
        let (&[Some(a), Some(b)], &[result]) = (&operator.inputs[..], &operator.outputs[..]) else {
            return Err(VARYING.into());
        };
        let constant = |index: usize| number(&Value::Constant(condition.tensors[index].constant().ok()?));
        let [a, b] =
            [a, b].map(|index| known.get(&index).copied().unwrap_or_else(|| constant(index)).ok_or(VARYING));
        let holds = match operator.name.as_ref() {
            "LESS" => a? < b?,
            "LOGICAL_AND" => a? * b? != 0.0,
            _ => return Err(VARYING.into()),
        };
        known.insert(result, Some(u8::from(holds).into()));
    }
    let [result] = condition.outputs[..] else { return Err(VARYING.into()) };
    Ok(known.get(&result).copied().flatten().ok_or(VARYING)? != 0.0)
}

/// The operators whose inputs can differ from turn to turn.
fn varying<'a>(body: &'a File) -> Vec<&'a Operator<'a>> {
    let carried = body.inputs.iter().zip(&body.outputs).filter(|(input, output)| input != output);
    let mut changed: HashSet<_> = carried.map(|(&input, _)| input).collect();
    let mut varies = |operator: &Operator| {
        let varies = operator.inputs.iter().flatten().any(|input| changed.contains(input));
        changed.extend(operator.outputs.iter().filter(|_| varies));
        varies
    };
    body.operators.iter().filter(|operator| varies(operator)).collect()
}

/// Lowers one operator of the body, and notes its results in `slots`.
fn lower_inside(call: &mut Call, body: &File, operator: &Operator, slots: &mut [Slot]) -> Lowered<()> {
    let keeps_state =
        ["CALL_ONCE", "READ_VARIABLE", "ASSIGN_VARIABLE", "SVDF", "UNIDIRECTIONAL_SEQUENCE_LSTM"];
    ensure!(!keeps_state.contains(&operator.name.as_ref()), "its body has state of its own");
    let outer = std::mem::replace(&mut call.net.log.op, operator.name.to_string());
    let mut inner = Call::new(body, operator, slots, call.net, call.variables);
    inner.is_inner = true;
    let values = operators::lower(&mut inner);
    call.net.log.op = outer;
    let values = values.map_err(|refusal| match refusal {
        Refusal::Because(reason) => format!("its body has a {}, and {reason}", operator.name).into(),
        other => other,
    })?;
    operator.outputs.iter().zip(values).for_each(|(&index, value)| slots[index] = Slot::Known(value));
    Ok(())
}

pub(super) fn unroll(call: &mut Call) -> Lowered<Vec<Value>> {
    let condition = call.file.subgraph(call.options.int("cond_subgraph_index")?)?;
    let body = call.file.subgraph(call.options.int("body_subgraph_index")?)?;
    let mut values =
        (0..call.operator.inputs.len()).map(|position| call.value(position)).collect::<Lowered<Vec<_>>>()?;
    let counts = [&condition.inputs, &body.inputs, &body.outputs].map(Vec::len);
    ensure!(counts == [values.len(); 3] && body.check_order().is_ok(), "its subgraphs do not suit it");
    let (mut slots, later) = (vec![Slot::Unwritten; body.tensors.len()], varying(body));
    let (mut turn, mut unrolled): (Vec<_>, _) = (body.operators.iter().collect(), 0);
    while continues(condition, &values)? {
        unrolled += turn.len() + condition.operators.len() + 1;
        limits::OPERATORS.check(unrolled)?;
        for (&index, value) in body.inputs.iter().zip(values) {
            slots[index] = Slot::Known(call.as_declared(value, &body.tensors[index])?);
        }
        turn.iter().try_for_each(|operator| lower_inside(call, body, operator, &mut slots))?;
        let result = |&index: &usize| match &slots[index] {
            Slot::Known(value) => Ok(value.clone()),
            _ => body.tensors[index].constant().map(Value::Constant),
        };
        values = body.outputs.iter().map(result).collect::<Lowered<_>>()?;
        turn.clone_from(&later);
    }
    Ok(values)
}
