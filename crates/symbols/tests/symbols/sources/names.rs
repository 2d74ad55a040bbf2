mod grid {
    #[inline(always)]
    pub fn relax(n: usize) -> usize {
        std::hint::black_box(n) * 7
    }
}

#[inline(never)]
fn solve<T>(n: usize) -> usize {
    grid::relax(n) + size_of::<T>()
}

struct AWrapperWhoseNameIsLongEnoughToMatter<T>(T);
type Twice<T> = AWrapperWhoseNameIsLongEnoughToMatter<AWrapperWhoseNameIsLongEnoughToMatter<T>>;
type Eight<T> = Twice<Twice<Twice<Twice<T>>>>;

fn main() {
    let n = std::env::args().count();
    let pointer: fn(usize) -> usize = std::hint::black_box(grid::relax);
    println!("{}", solve::<Eight<Eight<Eight<Eight<u8>>>>>(n) + pointer(n));
}
