"""Bytes and objects in memory to tables or records."""

from .files import Paths as Paths
from .files import contents as contents
from .files import is_run_file as is_run_file
from .files import is_saved_matrix as is_saved_matrix
from .files import opening as opening
from .files import paths_of as paths_of
from .files import stem as stem
from .frames import InMemory as InMemory
from .frames import table_of as table_of
from .records import Records as Records
from .records import lists_ratings as lists_ratings
from .records import nested as nested
from .records import number_in as number_in
from .records import object_in as object_in
from .records import objects_in as objects_in
from .records import plain_table as plain_table
from .records import records_of as records_of
from .records import require_declared_list as require_declared_list
from .records import text_of as text_of
from .spreadsheets import ABOUT_SHEET as ABOUT_SHEET
from .spreadsheets import GRADING_SHEET as GRADING_SHEET
from .spreadsheets import sheets_of as sheets_of
