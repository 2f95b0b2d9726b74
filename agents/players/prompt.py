"""What a language model is told: the rules in force, all that its seat knows, and its choices.

Any change to these words changes scores, and so needs a new `VERSION`. That is why they share no
text with the lessons for people, which may be reworded at any time.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from fool_env import PASS, Rules, View
from fool_env.cards import RANK_NAMES, SUIT_NAMES, SUIT_SYMBOLS, card_label

VERSION = 1

_RECENT = 4  # Draws and bouts.
_SWEEPS = {
    "centre": "The centre card counts as one of the ring. Whoever captures it",
    "added": "The centre card cannot be captured. Whoever captures a card that joined the ring "
    "after the deal",
    "count": "The centre card cannot be captured. Whoever makes the ninth capture of the game",
}
_STOCKS = {
    "aside": "The rest of the stock is then put away.",
    "refill": "Then, and after each bout (attacker first), hands are refilled in secret to five "
    "cards while the stock lasts.",
}
_GOALS = {
    "last_fool": "The last player who holds cards loses.",
    "first_out": "As soon as one player is out, all who still hold cards lose.",
}


def _cards(names: Iterable[str | None]) -> str:
    return " ".join(map(card_label, names)) or "none"


def _rules(rules: Rules) -> list[str]:
    ranks = _cards(RANK_NAMES[-rules.deck // 4 :])
    return [
        f"You are playing the card game Round Fool, with {rules.players} players and {rules.deck} "
        f"cards. The ranks, from low to high, are {ranks}. A card beats a lower card of its suit, "
        "and a trump beats any card of another suit.",
        "Phase 1, the ring: cards lie face up in a ring, round a centre card. In turn, each player "
        "draws a card from the stock. If it beats a card of the ring, they must capture one, and "
        f"both go to their hand. If not, it joins the ring. {_SWEEPS[rules.ninth_card]}, or draws "
        "the last card, sweeps all cards on the table into their hand, which ends the phase. "
        f"{_STOCKS[rules.stock]}",
        "Phase 2, bouts: get rid of your cards. The lowest trump attacks first, against the next "
        "seat with cards. The attacker leads one card, or a pair and any card, or two pairs and "
        "any card, but no more cards than the defender holds. The defender beats each led card "
        "with a card from their hand, which discards both, or takes it. A defender who beats them "
        "all attacks next. One who takes any is skipped.",
        f"A player without cards after the sweep or after a bout is out. {_GOALS[rules.goal]} It "
        f"is a draw if nobody has cards left, or after {rules.stalemate_after} bouts in a row "
        "without a discard.",
    ]


def _seat(view: View, seat: int | None) -> str:
    return "You" if seat == view.seat else f"Seat {seat}"


def _answered(lead: Iterable[str], answers: Iterable[str]) -> str:
    return ", ".join(
        f"took {card_label(led)}"
        if answer == "pass"
        else f"beat {card_label(led)} with {card_label(answer)}"
        for led, answer in zip(lead, answers, strict=False)
    )


def _earlier(view: View) -> Iterator[str]:
    """The finished draws and bouts, latest first. Read backwards, the steps may start anywhere."""
    steps = list(view.moves)

    def take_lead(size: int) -> list[str]:
        if steps and steps[-1][1] == PASS:  # It closed the lead.
            steps.pop()
        actions = [steps.pop()[1] for _ in range(min(size, len(steps)))]
        return [view.action_name(action) for action in sorted(actions)]

    if view.lead:
        del steps[max(0, len(steps) - len(view.answers)) :]
        take_lead(len(view.lead))
    while steps:
        seat, action, drawn = steps[-1]
        if drawn:
            steps.pop()
            captured = f" and captured {card_label(view.action_name(action))}"
            fate = ", which joined the ring" if action == PASS else captured
            yield f"{_seat(view, seat)} drew {card_label(drawn)}{fate}."
            continue
        answers: list[str] = []
        while steps and steps[-1][0] == seat:
            answers.insert(0, view.action_name(steps.pop()[1]))
        attacker = _seat(view, steps[-1][0]) if steps else ""
        if len(lead := take_lead(len(answers))) == len(answers):
            yield f"{attacker} led {_cards(lead)}. {_seat(view, seat)} {_answered(lead, answers)}."


def _knowledge(view: View) -> Iterator[str]:
    yield f"You are seat {view.seat}. Trumps: {SUIT_SYMBOLS[SUIT_NAMES.index(view.trump)]}"
    yield f"Your hand: {_cards(view.hand)}"
    for seat, (known, size) in enumerate(zip(view.known_hands, view.hand_sizes, strict=True)):
        if seat != view.seat:
            unseen = f"{size - len(known)} unseen" if size > len(known) else ""
            hand = f"{_cards(known)} and {unseen}" if known and unseen else unseen or _cards(known)
            yield f"Hand of seat {seat}: {hand}"
    if view.phase == "ring" or view.rules.stock == "refill":
        yield f"Cards in the stock: {view.stock_size}"
    if view.phase == "ring":
        yield f"Ring: {_cards(view.ring)}"
        yield f"Centre card: {card_label(view.centre)}"
        yield f"Captures so far: {sum(view.hand_sizes) // 2}"
        yield f"Cards whose capture sweeps: {_cards(view.sweeping)}"
    else:
        yield f"Discarded: {_cards(view.discards)}"
        yield f"Bouts in a row without a discard: {view.quiet_bouts}"
    if recent := list(islice(_earlier(view), _RECENT)):
        yield from ("The latest moves:", *reversed(recent))


def _task(view: View) -> Iterator[str]:
    if view.phase == "ring":
        yield f"You drew {card_label(view.drawn)}. Name the card that you capture."
    elif view.phase == "defence":
        yield f"Seat {view.attacker} led {_cards(view.lead)}."
        if view.answers:
            yield f"You {_answered(view.lead, view.answers)}."
        yield f"Name the card with which you beat {card_label(view.to_answer)}, or say take."
        if later := view.lead[len(view.answers) + 1 :]:
            yield f"You may add your answers to {_cards(later)}, in this order."
    elif view.lead:
        yield f"You are leading against seat {view.defender}, and have chosen {_cards(view.lead)}."
        closing = ", or say pass to add none" if PASS in view.legal_actions() else ""
        yield f"Name all the cards that you add{closing}."
    else:
        yield f"You lead against seat {view.defender}. Name one card, or all the cards of a lead."
    passing = "take" if view.phase == "defence" else "pass"
    legal = (
        passing if a == PASS else card_label(view.action_name(a)) for a in view.legal_actions()
    )
    yield f"Legal moves: {', '.join(legal)}"


def prompt_for(view: View, refusal: str = "") -> str:
    """`refusal` tells why the first reply to this prompt was illegal."""
    request = ['You may reason first. End with a line that has "Move:" and then your move.']
    if refusal:
        request.append(f"Your first reply was refused: {refusal}. If this one is too, you lose.")
    parts = _rules(view.rules), _knowledge(view), _task(view), request
    return "\n\n".join("\n".join(lines) for lines in parts)
