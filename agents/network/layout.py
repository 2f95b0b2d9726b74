"""The names and the order of the features that `features.py` computes.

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


def names(blocks: Blocks) -> tuple[str, ...]:
    return tuple(f"{block}.{name}" for block, members in blocks.items() for name in members)


def starts(blocks: Blocks) -> dict[str, int]:
    return dict(zip(blocks, accumulate(map(len, blocks.values()), initial=0), strict=False))


POSITION_FEATURES, ACTION_FEATURES = len(names(POSITION)), len(names(ACTION))
