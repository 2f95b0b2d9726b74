"""The names and the order of the features that `features.py` and `comparisons.py` compute.

`next`, `third` and `previous` are the cards known to be with the other seats in play, clockwise.
`held` is the mover's hand with its drawn or taken cards. Counts are scaled to about 0 to 1.
"""

from itertools import accumulate

Blocks = dict[str, tuple[str, ...]]

_RANKS = tuple(f"{kind}_{rank}" for kind in ("trump", "plain") for rank in "6789TJQKA")
_HAND = (
    "size",
    "inverse_size",
    "odd_ranks",
    "is_one_lead",
    "fewest_leads",
    "trumps",
    "plain_weakness",
)
_THREAT = ("unbeatable", "beatable_only_by_trumps", "left_unbeaten", "plain_cards_unspent")
_DEFENCE = ("fails", "unbeaten", "trumps_spent", "ranks_spent", "goes_out")
_COUNT = tuple(f"is_{number}" for number in range(6))


def _other_seat(seat: str) -> Blocks:
    return {
        f"{seat}_hand": _HAND,
        f"held_against_{seat}": _THREAT,
        f"{seat}_against_held": _THREAT,
        f"{seat}_hidden": ("cards",),
    }


POSITION: Blocks = {
    **{f"{cards}_ranks": _RANKS for cards in ("held", "table", "next", "previous", "unseen")},
    "held_hand": _HAND,
    "table_hand": _HAND,
    **_other_seat("next"),
    **_other_seat("third"),
    **_other_seat("previous"),
    "next_against_third": _THREAT,
    **{f"{cards}_size": _COUNT for cards in ("held", "next", "previous")},
    "table_defence": _DEFENCE,
    "other_holders": _COUNT,
    "game": (
        "in_ring",
        "leading",
        "defending",
        "inverse_smallest_other_hand",
        "largest_other_hand",
        "cards_in_other_hands",
        "stock",
        "inverse_stock",
        "last_draw_is_ours",
        "last_draw_is_next",
        "captures",
        "quiet_bouts",
        "stalemate_warning",
        "unseen_sweepers",
        "inverse_unseen_sweepers",
        "highest_sweeping_trump",
        "has_taken",
        "cards_led",
        "cards_taken",
        "holds_lowest_card",
        "holds_highest_trump",
        "next_holds_highest_trump",
        "trumps_in_play",
        "cards_in_play",
        "possible_captures",
        "refill",
    ),
}

ACTION: Blocks = {
    "card": (
        "is_trump",
        "trump_rank",
        "plain_rank",
        "standing",
        "pairs_in_hand",
        "same_rank_held",
        "same_rank_trump_held",
        "pairs_in_lead",
        "pairs_with_next",
        "held_above",
        "held_below",
        "next_above",
        "next_below",
        "previous_above",
        "previous_below",
        "unseen_above",
        "table_below",
        "third_victims",
        "next_cannot_beat",
        "next_needs_trump",
        "rank_of_next_answer",
        "same_rank_needs_trumps",
    ),
    "capture": ("in_ring", "sweeps", "holds_lowest_card"),
    "lead": ("leading", "closes", "is_complete", "can_take_whole_hand"),
    "lead_defence": _DEFENCE,
    "remaining_defence": _DEFENCE,
    "answer": ("beats_all", "takes", "is_cheapest", "led_strength"),
    "hand_after": _HAND,
    "after_against_next": _THREAT,
    "attacker_against_after": _THREAT,
    "race": (
        "goes_out",
        "inverse_next_size",
        "next_is_one_lead",
        "is_one_lead",
        "next_odd_ranks",
        "has_higher_trump",
    ),
}

LADDER_STEPS, SUIT_PATTERNS = 6, 15
_SHAPE = (
    "weak_singles",
    "singles_that_need_trumps",
    "single_trumps",
    "unbeatable_singles",
    "triples",
    "paired_ranks",
    "weak_cards_in_pairs",
    "pairs_that_need_trumps",
    "pairs_with_an_unbeatable_card",
    "pairs_only_with_a_trump",
    "trumps_that_beat_trumps",
    "runs_out",
    "cards_left_after_run",
    "leads_left_after_run",
)

COMPARED_POSITION: Blocks = POSITION | {
    **{
        f"{cards}_ladder": tuple(f"trump_{n + 1}" for n in range(LADDER_STEPS))
        for cards in ("held", "next")
    },
    "suits": tuple(f"pattern_{n + 1:b}" for n in range(SUIT_PATTERNS)),
    **{
        f"{cards}_odd": tuple("AKQJT9876")
        for cards in ("held", "next", "held_with_ring", "next_with_ring")
    },
    "held_shape": _SHAPE,
    "next_shape": _SHAPE,
}

COMPARED_ACTION: Blocks = ACTION | {
    "shape_after": _SHAPE,
    "next_shape_after": _SHAPE,
    "filled_lead": (
        "cards",
        "keeps_attack",
        "trumps_spent",
        "trumps_led",
        "beatable_only_by_trumps",
        "leads_left",
        "next_leads_after_defence",
        "next_leads_without_trumping",
        "next_leads_after_taking",
        "unbeatable_left",
    ),
}


def names(blocks: Blocks) -> tuple[str, ...]:
    return tuple(f"{block}.{name}" for block, members in blocks.items() for name in members)


def starts(blocks: Blocks) -> dict[str, int]:
    return dict(zip(blocks, accumulate(map(len, blocks.values()), initial=0), strict=False))


POSITION_FEATURES, ACTION_FEATURES = len(names(POSITION)), len(names(ACTION))
