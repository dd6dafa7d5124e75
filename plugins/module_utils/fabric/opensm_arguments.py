"""OpenSM's command line, as getopt_long_only takes it: `--smkey 5`, `-smk=5`, `-k5` and `-ek 5` are one."""

from __future__ import annotations

import re
from collections.abc import Iterator

_LETTERS = {
    "B": "daemon",
    "F": "config",
    "J": "pidfile",
    "N": "no_part_enforce",
    "P": "Pconfig",
    "W": "allow_both_pkeys",
    "Z": "part_enforce",
    "c": "create-config",
    "f": "log_file",
    "g": "guid",
    "k": "smkey",
}
_LETTERS_WITHOUT_A_VALUE = "ABINQVWehorvxyz"
# Upstream's other long options. They tell an abbreviation from a row of letters.
_OTHER_NAMES = """cc_key cn_guid_file congestion_control connect_roots console console-port
    consolidate_ipv6_snm_req debug dimn_ports_file do_mesh_analysis dump_files_dir erase_log_file
    guid_routing_order_file guid_routing_order_no_scatter help honor_guid2lid hop_weights_file ids_guid_file
    ignore_guids inactive io_guid_file lash_start_vl lfts_file lid_matrix_file lmc log_limit log_prefix
    max_reverse_hops maxsmps nue_max_num_vls once perfmgr perfmgr_sweep_time_s port-shifting
    port_search_ordering_file prefix_routes_file priority qos qos_policy_file reassign_lids retries
    root_guid_file routing_engine sadb_file scatter-ports sm_sl stay_on_fatal subnet_prefix sweep timeout
    torus_config ucast_cache verbose version"""
_NAMES = (*_LETTERS.values(), *_OTHER_NAMES.split())


def options(words: list[str]) -> dict[str, str]:
    """By long name, or else by letter. A name never holds a part of a value."""
    found: dict[str, str] = {}
    for word, following in zip(words, [*words[1:], "-"]):
        if match := re.fullmatch(r"(--?)([A-Za-z][^=]*)(?:=(.*))?", word):
            dashes, name, value = match.groups()
            spare = "" if following.startswith("-") else following
            meant = [each for each in _NAMES if each.startswith(name)]
            # Only another OpenSM's long option has an underscore and no path in it.
            if dashes == "--" or (len(name) > 1 and (meant or re.fullmatch(r"[a-z]+_[a-z_]+", name))):
                found[meant[0] if len(meant) == 1 else name] = spare if value is None else value
            else:
                found.update(_row_of_letters(word[1:], spare))
    return found


def _row_of_letters(row: str, spare: str) -> Iterator[tuple[str, str]]:
    for after, letter in enumerate(row, 1):
        name = _LETTERS.get(letter, letter)
        if letter not in _LETTERS_WITHOUT_A_VALUE:
            yield name, row[after:] or spare
            return
        yield name, ""
