module ocean
  real, volatile :: level
  interface
    module subroutine mixing
    end subroutine
  end interface
contains
  subroutine advance
    call sweep
  contains
    subroutine sweep
      level = level + 1
    end subroutine
  end subroutine
end module

submodule (ocean) deep
contains
  module procedure mixing
    call stir
  end procedure
  subroutine stir
    level = level * 3
  end subroutine
end submodule

program climate
  use ocean
  call advance
  call mixing
  call sweep
contains
  subroutine sweep
    level = level - 2
  end subroutine
end program
