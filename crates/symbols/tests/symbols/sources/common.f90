subroutine advance()
  real(8) :: spacing, heights(10)
  integer :: steps
  common /mesh/ spacing, heights, steps
  heights(steps) = spacing
end subroutine
