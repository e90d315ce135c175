//! How inputs are cut into arrays. Kernels take other paths in a vector's tail and at odd addresses.

use crate::reference::MOST_OPERANDS;
use crate::{Error, Result};

const MOST_LAYOUTS: usize = 12;
pub const MAX_LENGTH: usize = 1 << 20;
const MAX_OFFSET: usize = 127;

/// Alone, this word stands for [`LayoutSets::sampled`]. After a length, as in `15-sampled`, it makes [`Order::Sampled`].
const SAMPLED: &str = "sampled";
/// A sampled layout makes this many calls at most.
pub(super) const SAMPLED_CALLS: usize = 128;

/// The lists of layouts that suit one kind of array.
#[derive(Clone, Copy)]
pub struct LayoutSets<'a> {
    pub default: &'static str,
    /// This leaves out the thousands of calls that put every input in a very short array.
    pub sampled: &'static str,
    /// What `all` adds to the default.
    pub added_by_all: &'a [&'static str],
}

impl LayoutSets<'_> {
    /// Reversing puts each input in the other lane of a pair. Arrays of 1021 have a body and a tail at every vector
    /// width, and those of 15 are all tail from a width of 16. A kernel that works on pairs has one tail element a call,
    /// so only arrays of 1 put every input there. Shuffling gives an input neighbours that are not like it.
    /// Ragged arrays have every other short tail.
    pub const CONTIGUOUS: Self = Self {
        default: "reversed,whole+1,1021+3,15,1,shuffled,ragged",
        sampled: "reversed,1021+3,15-sampled,1-sampled,shuffled,ragged",
        added_by_all: &[],
    };

    /// The whole array, and then the others that `text` lists, or else the default ones.
    pub fn choose(self, text: Option<&str>) -> Result<Vec<Layout>> {
        let expanded = |name| match name {
            SAMPLED => vec![self.sampled],
            "all" => [&[self.default], self.added_by_all].concat(),
            _ => vec![name],
        };
        let names: Vec<&str> = text.unwrap_or(self.default).split(',').map(str::trim).flat_map(expanded).collect();
        Layout::list(&names.join(","))
    }
}

#[derive(Clone, PartialEq)]
pub struct Layout {
    /// The word that stands for it in `--layouts`.
    pub name: String,
    /// The length of each array. By default, one array holds every input.
    pub length: Option<usize>,
    /// The elements from an aligned address to each array.
    pub offset: usize,
    pub order: Order,
    pub view: View,
}

/// How the operands' elements lie in memory.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum View {
    Contiguous,
    /// With gaps between the elements.
    Strided,
    /// In two dimensions and without gaps, but column by column.
    Transposed,
}

/// How the arrays of some calls lie in memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Geometry {
    pub length: usize,
    /// The elements from an aligned address to each operand.
    pub offsets: [usize; MOST_OPERANDS],
    pub out_offset: usize,
    /// The elements from one input of each operand to the next.
    pub strides: [usize; MOST_OPERANDS],
    /// Whether each operand is stored column by column.
    pub transposed: [bool; MOST_OPERANDS],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Rising,
    Reversed,
    Shuffled,
    /// Shuffled, in arrays of many lengths and alignments.
    Ragged,
    /// Shuffled, in only [`SAMPLED_CALLS`] arrays.
    Sampled,
    /// Shuffled, and repeated to fill one [`Huge`](super::Huge) array.
    Repeated,
}

impl Geometry {
    /// Every array is aligned, and has no gaps.
    pub fn contiguous(length: usize) -> Self {
        Self { length, offsets: [0; _], out_offset: 0, strides: [1; _], transposed: [false; _] }
    }
}

impl Layout {
    /// The layouts of a subject that has no loop of its own.
    pub fn only_whole() -> Vec<Self> {
        Self::list("whole").expect("it is a layout")
    }

    pub fn defaults() -> Vec<Self> {
        LayoutSets::CONTIGUOUS.choose(None).expect("the default layouts are valid")
    }

    /// What the reader of a sweep must know of the layouts that `text` lists.
    pub fn note(text: &str) -> Option<String> {
        text.contains(SAMPLED)
            .then(|| format!("layouts of very short arrays are sampled, with {SAMPLED_CALLS} calls of each length"))
    }

    /// The whole array, and then the others that `text` lists.
    fn list(text: &str) -> Result<Vec<Self>> {
        let others = text.split(',').map(str::trim).filter(|&name| name != "whole");
        let names: Vec<&str> = std::iter::once("whole").chain(others).collect();
        if names.len() > MOST_LAYOUTS {
            return Err(Error::Usage(format!("--layouts takes at most {MOST_LAYOUTS} layouts, with whole")));
        }
        let refusal = |name: &str| {
            Error::Usage(format!(
                "`{name}` is not a layout; write whole, reversed, shuffled, ragged, strided, transposed, huge, \
                 sampled, all or a length up to {MAX_LENGTH}, with an offset up to {MAX_OFFSET} if need be, as in 15+1"
            ))
        };
        names.into_iter().map(|name| Self::parse(name).ok_or_else(|| refusal(name))).collect()
    }

    fn parse(name: &str) -> Option<Self> {
        let (kind, offset) = name.split_once('+').unwrap_or((name, "0"));
        let offset = offset.parse().ok().filter(|&offset| offset <= MAX_OFFSET)?;
        let whole = Self { name: name.into(), length: None, offset, order: Order::Rising, view: View::Contiguous };
        let of_length = |text: &str| text.parse().ok().filter(|length| (1..=MAX_LENGTH).contains(length));
        Some(match kind {
            "whole" => whole,
            "reversed" => Self { order: Order::Reversed, ..whole },
            "shuffled" => Self { order: Order::Shuffled, ..whole },
            "ragged" => Self { order: Order::Ragged, ..whole },
            "huge" if offset == 0 => Self { order: Order::Repeated, ..whole },
            "strided" => Self { view: View::Strided, ..whole },
            "transposed" => Self { view: View::Transposed, ..whole },
            _ => match kind.split_once('-') {
                Some((length, SAMPLED)) => Self { length: Some(of_length(length)?), order: Order::Sampled, ..whole },
                _ => Self { length: Some(of_length(kind)?), ..whole },
            },
        })
    }

    /// The layouts of a subject that is given only addresses and a length. `subject` is what an error calls it.
    pub fn for_pointers(text: Option<&str>, subject: &str, added_by_all: &[&'static str]) -> Result<Vec<Self>> {
        let layouts = LayoutSets { added_by_all, ..LayoutSets::CONTIGUOUS }.choose(text)?;
        match layouts.iter().find(|layout| layout.view != View::Contiguous) {
            Some(Self { view, .. }) => {
                Err(Error::Usage(format!("{subject} is told no stride; leave `{view}` out of --layouts")))
            }
            None => Ok(layouts),
        }
    }

    pub fn is_huge(&self) -> bool {
        self.order == Order::Repeated
    }

    /// Whether every array is contiguous and aligned.
    pub fn is_plain(&self) -> bool {
        self.offset == 0 && self.view == View::Contiguous && self.order != Order::Ragged
    }

    /// The strides of neighbouring operands differ, so that a kernel cannot use one operand's for another.
    pub fn geometry(&self, length: usize) -> Geometry {
        let strides = if self.view == View::Strided { [2, 3, 5, 4, 2, 3, 5, 4] } else { [1; _] };
        let transposed = std::array::from_fn(|place| self.view == View::Transposed && place.is_multiple_of(2));
        Geometry { length, offsets: [self.offset; _], out_offset: self.offset, strides, transposed }
    }

    /// What the `detail` of a mismatch calls it.
    pub fn describe(&self) -> String {
        let arrays = match (self.length, self.order) {
            (_, Order::Ragged) => "ragged arrays".into(),
            (_, Order::Repeated) => "the huge array".into(),
            (Some(length), Order::Shuffled) => format!("shuffled arrays of {length}"),
            (Some(length), Order::Sampled) => format!("sampled arrays of {length}"),
            (Some(length), _) => format!("arrays of {length}"),
            (None, Order::Shuffled) if self.view != View::Contiguous => format!("the shuffled, {} array", self.view),
            (None, Order::Shuffled | Order::Sampled) => "the shuffled array".into(),
            (None, Order::Reversed) => "the reversed array".into(),
            (None, Order::Rising) if self.view != View::Contiguous => format!("the {} array", self.view),
            (None, Order::Rising) => "the whole array".into(),
        };
        if self.offset == 0 { arrays } else { format!("{arrays} at offset {}", self.offset) }
    }
}
