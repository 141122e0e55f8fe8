//! A detector's post-processing: boxes from their anchors, and non-maximum suppression.

/// `TFLite_Detection_PostProcess`. It takes box encodings, scores and anchors, all as floats.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Detection {
    pub boxes: usize,
    /// The classes are the last of each box's scores, after any background.
    pub classes: usize,
    pub most: usize,
    /// If set, each class is suppressed by itself and keeps this many. If not, a box has only its best class.
    pub most_of_a_class: Option<usize>,
    pub least_score: f32,
    pub most_overlap: f32,
    /// What the encodings of y, x, height and width are divided by.
    pub scales: [f32; 4],
}

/// Top, left, bottom and right.
type Corners = [f32; 4];

/// Intersection over union.
fn overlap(a: Corners, b: Corners) -> f32 {
    let [area_a, area_b] = [a, b].map(|[top, left, bottom, right]| (bottom - top) * (right - left));
    let [height, width] = [0, 1].map(|axis| (a[axis + 2].min(b[axis + 2]) - a[axis].max(b[axis])).max(0.0));
    if area_a <= 0.0 || area_b <= 0.0 { 0.0 } else { height * width / (area_a + area_b - height * width) }
}

impl Detection {
    /// How many values it gives: `most` boxes, as many classes, as many scores, and how many of each are real.
    pub fn values(&self) -> usize {
        6 * self.most + 1
    }

    fn decode(&self, encoding: &[f32], anchor: &[f32]) -> Corners {
        let scaled = |at: usize| f64::from(encoding[at]) / f64::from(self.scales[at]);
        let centre =
            [0, 1].map(|axis| (scaled(axis) * f64::from(anchor[axis + 2]) + f64::from(anchor[axis])) as f32);
        let half = [2, 3].map(|size| (0.5 * scaled(size).exp() * f64::from(anchor[size])) as f32);
        [centre[0] - half[0], centre[1] - half[1], centre[0] + half[0], centre[1] + half[1]]
    }

    /// Up to `most` boxes, best first, of which none overlaps a better one too much.
    fn suppress(&self, corners: &[Corners], score: impl Fn(usize) -> f32, most: usize) -> Vec<usize> {
        let mut candidates: Vec<_> = (0..self.boxes).filter(|&at| score(at) >= self.least_score).collect();
        candidates.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
        let mut kept = Vec::new();
        for at in candidates {
            let is_hidden = |&better: &usize| overlap(corners[better], corners[at]) > self.most_overlap;
            if kept.len() < most && !kept.iter().any(is_hidden) {
                kept.push(at);
            }
        }
        kept
    }

    pub(super) fn apply(&self, encodings: &[f32], scores: &[f32], anchors: &[f32]) -> Vec<f32> {
        let pairs = encodings.chunks(encodings.len() / self.boxes).zip(anchors.chunks(4));
        let corners: Vec<_> = pairs.map(|(encoding, anchor)| self.decode(encoding, anchor)).collect();
        let row = scores.len() / self.boxes;
        let score = |at: usize, class: usize| scores[(at + 1) * row - self.classes + class];
        // Each is a box and a class.
        let mut found = Vec::new();
        if let Some(most) = self.most_of_a_class {
            for class in 0..self.classes {
                let kept = self.suppress(&corners, |at| score(at, class), most.min(self.most));
                found.extend(kept.into_iter().map(|at| (at, class)));
            }
            found.sort_by(|a, b| score(b.0, b.1).total_cmp(&score(a.0, a.1)));
            found.truncate(self.most);
        } else {
            let best_class = |at| {
                (0..self.classes)
                    .fold(0, |best, class| if score(at, class) > score(at, best) { class } else { best })
            };
            let best: Vec<_> = (0..self.boxes).map(best_class).collect();
            found.extend(
                self.suppress(&corners, |at| score(at, best[at]), self.most)
                    .into_iter()
                    .map(|at| (at, best[at])),
            );
        }
        let mut values = vec![0.0; self.values()];
        for (rank, &(at, class)) in found.iter().enumerate() {
            values[4 * rank..][..4].copy_from_slice(&corners[at]);
            (values[4 * self.most + rank], values[5 * self.most + rank]) = (class as f32, score(at, class));
        }
        values[6 * self.most] = found.len() as f32;
        values
    }
}
