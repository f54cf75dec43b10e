#pragma once
/* Constants and prototypes come from ir/mpi.py. Any other MPI function may be called undeclared. */
#include <stddef.h>
#include <stdint.h>
typedef int MPI_Comm, MPI_Group, MPI_Datatype, MPI_Request, MPI_Op, MPI_Info, MPI_Win, MPI_File,
    MPI_Errhandler, MPI_Message, MPI_Session, MPI_Fint;
typedef long MPI_Aint;
typedef long long MPI_Offset, MPI_Count;
typedef struct MPI_Status { int MPI_SOURCE, MPI_TAG, MPI_ERROR, padding, bytes[2]; } MPI_Status;
typedef void MPI_User_function(void *, void *, int *, MPI_Datatype *);
typedef void MPI_User_function_c(void *, void *, MPI_Count *, MPI_Datatype *);
typedef void MPI_Handler_function(int *, int *, ...);
typedef MPI_Handler_function MPI_Comm_errhandler_function, MPI_File_errhandler_function,
    MPI_Win_errhandler_function, MPI_Session_errhandler_function, MPI_Comm_errhandler_fn,
    MPI_File_errhandler_fn, MPI_Win_errhandler_fn;
typedef int MPI_Copy_function(), MPI_Delete_function(), MPI_Comm_copy_attr_function(),
    MPI_Comm_delete_attr_function(), MPI_Type_copy_attr_function(), MPI_Type_delete_attr_function(),
    MPI_Win_copy_attr_function(), MPI_Win_delete_attr_function(), MPI_Grequest_query_function(),
    MPI_Grequest_free_function(), MPI_Grequest_cancel_function();
#include <mpi_tables.h>
#define MPI_INCLUDED
#define MPI_Aint_add(base, offset) ((MPI_Aint)(base) + (offset))
#define MPI_Aint_diff(a, b) ((MPI_Aint)(a) - (MPI_Aint)(b))
#define MPI_Comm_c2f(handle) (handle)
#define MPI_Comm_f2c(handle) (handle)
#define MPI_Group_c2f(handle) (handle)
#define MPI_Group_f2c(handle) (handle)
#define MPI_Type_c2f(handle) (handle)
#define MPI_Type_f2c(handle) (handle)
#define MPI_Request_c2f(handle) (handle)
#define MPI_Request_f2c(handle) (handle)
#define MPI_Op_c2f(handle) (handle)
#define MPI_Op_f2c(handle) (handle)
#define MPI_Info_c2f(handle) (handle)
#define MPI_Info_f2c(handle) (handle)
#define MPI_Win_c2f(handle) (handle)
#define MPI_Win_f2c(handle) (handle)
#define MPI_File_c2f(handle) (handle)
#define MPI_File_f2c(handle) (handle)
