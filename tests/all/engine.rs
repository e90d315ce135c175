//! The engine, on subjects with planted faults.

use ulpsweep::Result;
use ulpsweep::reference::Function;
use ulpsweep::reference::vector::screen::Screen;
use ulpsweep::sweep::{Class, Direct, Domain, Engine, Judge, PerSubject, Rule, Slot, Source, Tally};

/// Gives the right result, as changed by `fault(input, lane, right)`; `None` leaves the output unwritten.
pub struct Planted<F> {
    pub function: Function,
    lanes: usize,
    block_len: usize,
    fault: F,
}

impl<F: Fn(u64, usize, u16) -> Option<u16> + Send + Sync> Source for Planted<F> {
    fn code_hash(&self) -> String {
        String::new()
    }

    fn block_len(&self) -> usize {
        self.block_len
    }

    fn placements(&self) -> Vec<String> {
        (0..self.lanes).map(|lane| format!("lane {lane}")).collect()
    }

    fn slot(&self, _: &Domain) -> Result<Box<dyn Slot + '_>> {
        Ok(Direct::slot(self.lanes, |first, out: &mut [u16]| {
            let len = out.len() / self.lanes;
            for (i, out) in out.iter_mut().enumerate() {
                let input = first + (i % len) as u64;
                let right = self.function.exact(self.function.operands(input))? as u16;
                *out = (self.fault)(input, i / len, right).unwrap_or(*out);
            }
            Ok(())
        }))
    }
}

pub fn planted<F: Fn(u64, usize, u16) -> Option<u16>>(op: &str, lanes: usize, fault: F) -> Planted<F> {
    Planted { function: Function::named(op, "f16").unwrap(), lanes, block_len: 1 << 14, fault }
}

pub fn sweep(
    function: Function,
    range: Option<&str>,
    subject: &dyn Source,
    against: Option<&dyn Source>,
) -> Result<Tally> {
    let judge = Judge { function, rule: Rule { tolerance: 1, ..Rule::default() }, waivers: Vec::new() };
    let domain = Domain::new(function, range.map(|text| text.parse().unwrap()).as_ref())?;
    Engine { judge: &judge, domain: &domain, sources: PerSubject { subject, against } }.run(0..domain.tiles(), &|_| ())
}

fn found(tally: &Tally) -> Vec<(u64, Class)> {
    tally.rows.iter().map(|row| (row.input, row.verdict.class)).collect()
}

#[test]
fn an_unwritten_output_fails_even_where_any_nan_would_match() {
    // The logarithm of 0xc000 is NaN, as the poison is.
    let subject = planted("log", 1, |input, _, right| (![0x3c00, 0xc000].contains(&input)).then_some(right));
    let tally = sweep(subject.function, None, &subject, None).unwrap();
    assert_eq!(found(&tally), [(0x3c00, Class::Unwritten), (0xc000, Class::Unwritten)]);
    assert_eq!((tally.counts.inputs, tally.counts.failing), (65536, 2));

    let subject = planted("add", 1, |input, _, right| (input != 0x7e00_ffff).then_some(right));
    let tally = sweep(subject.function, Some("a=0x7e00..0x7e01"), &subject, None).unwrap();
    assert_eq!(found(&tally), [(0x7e00_ffff, Class::Unwritten)]);
}

#[test]
fn an_honest_result_that_equals_the_poison_is_judged_as_itself() {
    let poison = Screen::new(ulpsweep::float::F16, true).poison;
    let subject =
        planted("log", 1, |input, _, right| Some(if [0x3c00, 0xc000].contains(&input) { poison } else { right }));
    assert_eq!(found(&sweep(subject.function, None, &subject, None).unwrap()), [(0x3c00, Class::Nan)]);
}

#[test]
fn a_reference_that_leaves_an_output_unwritten_is_an_error() {
    let subject = planted("log", 1, |_, _, right| Some(right));
    let against = planted("log", 1, |input, _, right| (input != 0xc000).then_some(right));
    let error = sweep(subject.function, None, &subject, Some(&against)).unwrap_err();
    assert!(error.to_string().contains("no result for input 0xc000"), "{error}");
}

#[test]
fn a_fault_in_one_lane_of_either_side_is_found() {
    let right = planted("exp", 1, |_, _, right| Some(right));
    for lane in 0..2 {
        let faulty = planted("exp", 2, |input, at, right| Some(right + 2 * u16::from(input == 0x1234 && at == lane)));
        let tally = sweep(right.function, None, &faulty, None).unwrap();
        assert_eq!(found(&tally), [(0x1234, Class::Ulp)]);
        assert_eq!((tally.counts.uneven, &tally.rows[0].detail), (1, &format!("lane {lane} only")));
        assert_eq!(found(&sweep(right.function, None, &right, Some(&faulty)).unwrap()), [(0x1234, Class::Ulp)]);
    }
}

#[test]
fn the_tally_does_not_depend_on_block_size_or_threads() {
    let tally = |block_len, threads| {
        let subject = Planted { block_len, ..planted("div", 1, |input, _, right| Some(right ^ (input % 7) as u16)) };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| sweep(subject.function, Some("a=0x3bf9..0x3c22,b=0x0003..0x7f05"), &subject, None).unwrap())
    };
    let first = tally(1 << 20, 1);
    assert!(first.truncated() && first.tiles.len() == 4);
    assert!(first == tally(4096, 5) && first == tally(1000, 3));
}

/// Planes that agree count as one.
#[test]
fn two_equal_lanes_give_the_tally_of_one() {
    let faults: [fn(u64, u16) -> u16; 3] = [
        |_, right| right & !1,
        |input, right| right ^ (ulpsweep::hash::mix(input) % 8) as u16,
        |input, right| if input % 3 == 0 { right & 0x8000 } else { right.wrapping_add(2) },
    ];
    for (fault, range) in
        faults.into_iter().flat_map(|fault| [(fault, "a=0x0400..0x040f"), (fault, "a=0xfbf0..0xfbff")])
    {
        let [one, two] = [1, 2].map(|lanes| {
            let subject = planted("mul", lanes, |input, _, right| Some(fault(input, right)));
            sweep(subject.function, Some(range), &subject, None).unwrap()
        });
        assert!(one.truncated() && one == two);
    }
}
