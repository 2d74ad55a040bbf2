! As regions.c, with one region: a unit of serial work, then one unit and four.
module work
  use omp_lib
  double precision :: useful(0:1) = 0, in_serial = 0
contains
  subroutine spin(units)
    integer, intent(in) :: units
    double precision :: start
    integer, volatile :: count
    start = omp_get_wtime()
    do while (omp_get_wtime() < start + units * 0.09d0)
      do count = 1, 50000
      end do
    end do
    useful(omp_get_thread_num()) = useful(omp_get_thread_num()) + omp_get_wtime() - start
  end subroutine

  subroutine step()
    in_serial = in_serial - omp_get_wtime()
    call spin(1)
    in_serial = in_serial + omp_get_wtime()
    !$omp parallel ! uneven
    call spin(1 + 3 * omp_get_thread_num())
    !$omp end parallel
  end subroutine
end module

program regions
  use work
  double precision :: start
  start = omp_get_wtime()
  do i = 1, 4
    call step()
  end do
  print '(a, f9.6, a, f9.6, a, f9.6, a, f9.6, a)', '{"elapsed":', omp_get_wtime() - start, &
    ', "serial":', in_serial, ', "useful": [[', useful(0), '], [', useful(1), ']]}'
end program
