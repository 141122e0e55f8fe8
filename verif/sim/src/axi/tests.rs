use pecring_spec::{Config, MemoryKind, MemoryOptions};

use super::*;

const BASE: u32 = 0x1000;

fn memory(timing: Timing) -> Memory {
    let mut memory = Memory::new(4, timing, 7);
    memory.storage.map(BASE, (0..=255).collect(), Access::ReadOnly);
    memory.storage.map(2 * BASE, vec![0; 254], Access::ReadWrite);
    memory
}

fn burst(address: u32, beats: u32) -> Burst {
    Burst { address, beats, beat_bytes: 4, kind: 1 }
}

fn beat(strobes: u128, last: bool) -> WriteBeat {
    WriteBeat { data: [9; _], strobes, last }
}

#[derive(Debug, Default)]
struct Log {
    reads: Vec<(u64, ReadBeat)>,
    responses: Vec<(u64, Response)>,
}

/// Plays an eager manager whose write data is offered from cycle `write_from`.
fn play(
    memory: &mut Memory,
    mut ar: Option<Burst>,
    mut aw: Option<Burst>,
    mut beats: &[WriteBeat],
    write_from: u64,
) -> Result<Log, Violation> {
    let mut log = Log::default();
    for cycle in 0..3000 {
        let w = beats.first().copied().filter(|_| cycle >= write_from);
        let driven = *memory.drive(aw.is_some(), w.is_some())?;
        memory.clock(&Manager { ar, aw, w, r_ready: true, b_ready: true })?;
        ar.take_if(|_| driven.ar_ready);
        aw.take_if(|_| driven.aw_ready);
        beats = &beats[usize::from(w.is_some() && driven.w_ready)..];
        log.reads.extend(driven.r.map(|beat| (cycle, beat)));
        log.responses.extend(driven.b.map(|response| (cycle, response)));
    }
    assert!(memory.is_idle());
    Ok(log)
}

#[test]
fn a_read_answers_after_the_latency_at_one_word_a_cycle() {
    let mut memory = memory(Timing::Fixed);
    let log = play(&mut memory, Some(burst(BASE + 6, 3)), None, &[], 0).unwrap();
    let seen: Vec<_> = log.reads.iter().map(|(cycle, beat)| (*cycle, beat.data[3], beat.last)).collect();
    assert_eq!(seen, [(32, 7, false), (33, 11, false), (34, 15, true)]);
    assert_eq!(memory.traffic, Traffic { read_bytes: 10, write_bytes: 0 });
}

#[test]
fn reads_and_writes_share_the_bus() {
    let beats: Vec<_> = (0..20).map(|index| beat(0xf, index == 19)).collect();
    let log = play(&mut memory(Timing::Fixed), Some(burst(BASE, 20)), Some(burst(2 * BASE, 20)), &beats, 32)
        .unwrap();
    assert_eq!(log.reads[19].0, 32 + 38);
    assert_eq!(log.responses, [(32 + 39 + 32, Response::Okay)]);
}

#[test]
fn each_kind_of_memory_has_its_latency_and_bandwidth() {
    let config = Config { bus_bytes: 4, ..Config::default() };
    let beats = [beat(0xf, false), beat(0xf, false), beat(0xf, true)];
    let odd = MemoryOptions { memory_latency: Some(1), memory_bandwidth: Some(3), ..Default::default() };
    for (options, write_from, reads, response) in [
        (MemoryKind::Dram.into(), 0, [200, 202, 204, 206], 4 + 200),
        // The writes pass between the program's beats, at their own memory's speed.
        (MemoryKind::Flash.into(), 65, [64, 68, 72, 76], 67 + 32),
        (odd, 100, [1, 2, 3, 5], 102 + 1),
    ] {
        let mut memory = memory(Timing::Fixed);
        memory.set_speeds(options.resolve(&config), u64::from(BASE)..u64::from(2 * BASE));
        let log =
            play(&mut memory, Some(burst(BASE, 4)), Some(burst(2 * BASE, 3)), &beats, write_from).unwrap();
        assert_eq!(log.reads.iter().map(|(cycle, _)| *cycle).collect::<Vec<_>>(), reads);
        assert_eq!(log.responses, [(response, Response::Okay)]);
    }
}

#[test]
fn random_timing_moves_the_same_data() {
    let mut memory = memory(Timing::Random);
    let beats = [beat(0b1000, false), beat(0b0101, true)];
    let log = play(&mut memory, Some(burst(BASE, 64)), Some(burst(2 * BASE + 2, 2)), &beats, 0).unwrap();
    assert!(log.reads.iter().flat_map(|(_, beat)| &beat.data[..4]).copied().eq(0..=255));
    assert_eq!(memory.storage.buffer(2 * BASE)[..8], [0, 0, 0, 9, 9, 0, 9, 0]);
}

#[test]
fn faulty_addresses_give_their_response_and_keep_their_contents() {
    let mut memory = memory(Timing::Fixed);
    memory.faulty = Some((u64::from(BASE) + 4..u64::MAX, Response::DecodeError));
    let log = play(&mut memory, Some(burst(BASE, 2)), Some(burst(2 * BASE, 1)), &[beat(1, true)], 0).unwrap();
    let responses = [log.reads[0].1.response, log.reads[1].1.response, log.responses[0].1];
    assert_eq!(responses, [Response::Okay, Response::DecodeError, Response::DecodeError]);
    assert_eq!(memory.storage.buffer(2 * BASE)[0], 0);
}

#[test]
fn each_broken_rule_is_caught() {
    let read = |burst| play(&mut memory(Timing::Fixed), Some(burst), None, &[], 0).unwrap_err();
    assert!(matches!(read(burst(BASE - 4, 2)), Violation::Crosses4KiB(_)));
    assert!(matches!(read(Burst { beat_bytes: 8, ..burst(BASE, 1) }), Violation::TooWide(_)));
    assert!(matches!(read(Burst { kind: 2, ..burst(BASE, 2) }), Violation::NotIncrementing(_)));
    assert_eq!(read(burst(BASE + 252, 2)), Violation::StrayRead(0x1100));

    let write = |burst, beat| play(&mut memory(Timing::Fixed), None, Some(burst), &[beat], 0).unwrap_err();
    assert!(matches!(write(burst(2 * BASE, 2), beat(1, true)), Violation::WrongLast(_, 0)));
    assert!(matches!(write(burst(2 * BASE, 1), beat(1, false)), Violation::WrongLast(_, 0)));
    assert!(matches!(write(burst(2 * BASE + 1, 1), beat(1, true)), Violation::StrayStrobes(_, 0)));
    assert_eq!(write(burst(BASE, 1), beat(1, true)), Violation::StrayWrite(0x1000));
    assert_eq!(write(burst(2 * BASE + 252, 1), beat(7, true)), Violation::StrayWrite(0x20fe));
}

#[test]
fn an_offer_must_stand_until_it_is_taken() {
    let (first, idle) = (Some(burst(BASE, 1)), Manager::default());
    for (channel, before, after) in [
        ("AR", Manager { ar: first, ..idle }, idle),
        ("AW", Manager { aw: first, ..idle }, Manager { aw: Some(burst(BASE, 2)), ..idle }),
        ("W", Manager { w: Some(beat(1, true)), ..idle }, Manager { w: Some(beat(3, true)), ..idle }),
    ] {
        let mut checker = Checker::new(4);
        checker.observe(&before, &Subordinate::default()).unwrap();
        assert_eq!(checker.observe(&after, &Subordinate::default()), Err(Violation::Unstable(channel)));
    }
}
