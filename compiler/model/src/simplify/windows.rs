//! Sliding windows. A streaming model joins a new frame to its state, and keeps all but the start of that as the
//! next state. Here the state becomes the history of the frame, so that only the frame is written.

use crate::{Axis, Graph, Node, Op, Shape, State, Tensor, TensorId};

/// Says whether it found any.
pub fn find_sliding_windows(graph: &mut Graph) -> bool {
    let found = (0..graph.states.len()).filter_map(|state| rewrite(graph, state)).count() > 0;
    graph.remove_unused();
    found
}

/// The node that makes a tensor's bytes, under whatever shape.
fn maker(graph: &Graph, id: TensorId) -> Option<&Node> {
    let node = &graph.nodes[graph.producer(id)?];
    if node.op == Op::Reshape { maker(graph, node.inputs[0]) } else { Some(node) }
}

/// Whether `id` is the state's past under whatever shape, and one node alone reads it on the way.
fn is_past(graph: &Graph, id: TensorId, state: &State) -> bool {
    let reshaped = graph.producer(id).map(|node| &graph.nodes[node]).filter(|node| node.op == Op::Reshape);
    graph.consumers(id).count() == 1
        && !graph.kept().any(|kept| kept == id)
        && (id == state.past || reshaped.is_some_and(|node| is_past(graph, node.inputs[0], state)))
}

/// The index of the concatenation that makes a state's window, and its axis.
fn window_of(graph: &Graph, state: &State) -> Option<(usize, Axis)> {
    let slice = maker(graph, state.frame)?;
    let index = graph.producer(slice.inputs[0])?;
    let (&Op::Slice { start, step }, &Op::Concat(axis), &[past, new]) =
        (&slice.op, &graph.nodes[index].op, &graph.nodes[index].inputs[..])
    else {
        return None;
    };
    let [old, added] = [past, new].map(|id| graph[id].shape.dims());
    let slides = is_past(graph, past, state)
        && past != new
        && graph[new].constant.is_none()
        && graph[slice.output].shape == graph[past].shape
        && (start[axis], step) == (added[axis], [1; 3])
        && old[..axis as usize].iter().all(|&size| size == 1);
    // A state that is no longer than a frame is rewritten whole in any case.
    (slides && graph.frames(state) == 1 && old[axis] > added[axis]).then_some((index, axis))
}

fn rewrite(graph: &mut Graph, state: usize) -> Option<()> {
    let (index, axis) = window_of(graph, &graph.states[state])?;
    let join = graph.nodes[index].clone();
    let (new, like) = (graph[join.inputs[1]].shape, graph[graph.states[state].past].clone());
    let frames = like.shape.elements().div_ceil(new.elements());
    let mut tensor = |shape| graph.add_tensor(Tensor { shape, ..like.clone() });
    let [frame, past, rows] =
        [1, frames, frames + 1].map(|rows| tensor(Shape::new(rows, new.pixels(), new.channels)));
    let mut dims = new.dims();
    dims[axis] *= frames + 1;
    let whole = tensor(dims.into());

    // Whole frames may hold a little more than the window needs.
    let mut start = [0; 3];
    start[axis] = dims[axis] - graph[join.output].shape.dims()[axis];
    let node = |op, inputs: &[TensorId], output| Node { op, inputs: inputs.into(), output, ..join.clone() };
    let nodes = [
        node(Op::Reshape, &[join.inputs[1]], frame),
        node(Op::Concat(Axis::Height), &[past, frame], rows),
        node(Op::Reshape, &[rows], whole),
        node(Op::Slice { start, step: [1; 3] }, &[whole], join.output),
    ];
    graph.nodes.splice(index..=index, nodes);
    let old = &graph.states[state].initial;
    let initial = [&vec![old[0]; graph[past].bytes() - old.len()][..], old].concat();
    graph.states[state] = State { past, frame, initial };
    Some(())
}
