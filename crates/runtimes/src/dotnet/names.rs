//! Shortens the signatures that .NET announces.

use pitot_result::SourceFrame;

use crate::names::plain;

/// `instance int32 [Assembly] Space.Type`1[Argument]::Method(int32)[Tier]`. A method has one name
/// for all its tiers, overloads and type arguments.
pub(crate) fn method(name: &str) -> Option<SourceFrame> {
    let (start, rest) = name.split_once("::")?;
    let (_, assembly_on) = start.rsplit_once(" [")?;
    let (_, class) = assembly_on.split_once("] ")?;
    let (method, _parameters) = rest.split_once('(')?;
    let class = class.split('[').next().filter(|it| !it.contains(' '))?;
    Some(plain(&format!("{class}.{method}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_is_its_class_and_its_name() {
        for (name, short) in [
            (
                "int64 [spin] Program::Churn(int64)[OptimizedTier1OSR]",
                Some("Program.Churn"),
            ),
            (
                "instance int32[] [a.b] A.B+<>c::<Main>b__0_0()",
                Some("A.B+<>c.<Main>b__0_0"),
            ),
            (
                "!0 [lib] S.List`1[S.__Canon]::Add(class [lib]S.T)[PreJIT]",
                Some("S.List`1.Add"),
            ),
            (
                "valuetype [lib]S.Span`1<char> [a] A::.ctor()[QuickJitted]",
                Some("A..ctor"),
            ),
            ("stub ReportStubBlock<MethodCallThunk>", None),
            ("void ns::f(int (&) [3])", None),
        ] {
            assert_eq!(method(name), short.map(plain));
        }
    }
}
