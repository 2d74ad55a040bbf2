! A subroutine that is named after its bytes allocates just so many.
subroutine grid_8000000(total)
  real(8), allocatable :: grid(:, :)
  real(8) :: total
  allocate (grid(1000, 1000))
  grid = 1
  total = sum(grid)
end subroutine

program heap
  real(8) :: total
  call grid_8000000(total)
  if (total /= 1000000) stop 1
end program
