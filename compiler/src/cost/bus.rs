//! One direction of the memory bus, which the units book out of order.

use std::collections::BTreeMap;

/// The start and end of each busy stretch. No two touch.
#[derive(Default)]
pub struct Bus(BTreeMap<u64, u64>);

impl Bus {
    /// Takes the first `beats` free cycles from `start` on, and gives the cycle after the last.
    pub fn book(&mut self, start: u64, mut beats: u64) -> u64 {
        let before = self.0.range(..=start).next_back().filter(|&(_, &end)| end >= start);
        let (first, mut end) = before.map_or((start, start), |(&first, &end)| (first, end));
        while let Some((&next, &next_end)) =
            self.0.range(first + 1..).next().filter(|&(&next, _)| next <= end + beats)
        {
            self.0.remove(&next);
            beats -= next - end;
            if beats == 0 {
                self.0.insert(first, next_end);
                return next;
            }
            end = next_end;
        }
        self.0.insert(first, end + beats);
        end + beats
    }
}

#[test]
fn a_booking_fills_the_gaps_between_earlier_ones() {
    let mut bus = Bus::default();
    assert_eq!([bus.book(10, 5), bus.book(20, 5), bus.book(0, 3)], [15, 25, 3]);
    assert_eq!([bus.book(12, 5), bus.book(8, 4), bus.book(0, 1)], [20, 27, 4]);
}
