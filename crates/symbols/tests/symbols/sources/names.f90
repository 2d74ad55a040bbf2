module grid
  implicit none
  real, volatile :: sink
contains
  subroutine relax(x)
    real, intent(in) :: x
    sink = x * sink
  end subroutine
end module

subroutine solve(x)
  use grid
  real, intent(in) :: x
  call relax(x + 1)
  sink = 3
end subroutine

program heat
  call solve(2.0)
end program
