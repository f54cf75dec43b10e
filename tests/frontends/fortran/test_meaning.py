"""Programs mean to p3t what they mean to gfortran."""

from pathlib import Path

import pytest

from tests.support.fortran_programs import seen_by_gfortran, seen_by_p3t

PROGRAMS = sorted((Path(__file__).parent / "programs").iterdir())


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.name)
def test_values_agree_with_gfortran(program, tmp_path):
    expected = seen_by_gfortran(tmp_path, program)
    assert len(expected) > 5
    assert seen_by_p3t(tmp_path, program) == expected


def test_mpi_follows_the_fortran_binding(write, tmp_path):
    write(
        {
            "p.f90": """use mpi_f08
            type(mpi_request) :: requests(2)
            type(mpi_status) :: status
            integer(mpi_address_kind) :: lower, extent
            integer :: sent(3) = [4, 5, 6], got(3)
            requests(1) = mpi_request_null
            call mpi_irecv(got, 3, mpi_integer, 0, 9, mpi_comm_self, requests(2), ierror)
            call mpi_send(sent(3:1:-2), 2, mpi_integer, 0, 9, mpi_comm_self)
            call mpi_waitany(2, requests, index, status)
            call mpi_type_get_extent(mpi_real8, lower, extent)
            call see(index + ierror)
            call see(status%mpi_tag)
            call see(10 * got(1) + got(2))
            call see(int(extent))
            end
            """
        }
    )
    assert seen_by_p3t(tmp_path, "p.f90") == [8, 2, 9, 64, 8]
