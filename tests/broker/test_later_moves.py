"""What consumers hear of a rollout, and of a verdict that is withdrawn."""


def test_each_step_of_a_rollout_has_its_own_key(served, rabbit):
    queue = rabbit.listen("fairmark", "rollout.#")
    served.register("team.coder", version="1")
    rollout_id = served.rollout("team.coder", "2").rollout_id
    served.pause_rollout("team.coder")
    served.rollout("team.coder", "2")
    served.promote("team.coder")
    served.roll_back("team.coder")

    heard, steps = rabbit.take(queue, 5), ("started", "paused", "running", "promoted", "rolled_back")
    assert [(key, body["type"]) for key, _, body in heard] == [
        (f"rollout.{step}.team%2Ecoder", f"rollout_{step}") for step in steps
    ]
    about = {"agentId": "team.coder", "rolloutId": rollout_id, "version": "2", "share": 0.1, "advice": None}
    assert heard[0][2]["data"] == about


def test_a_penalty_that_is_restored_is_applied_again(served, rabbit):
    queue = rabbit.listen("agent.penalties", "penalty.*.#")
    penalty_id = served.penalize(served.register("coder").agent, 3).id
    served.withdraw_overturn(served.review(penalty_id, "overturn").id)

    heard = rabbit.take(queue, 5)
    steps = ("applied.level3", "review.opened", "reversed", "review.opened", "applied.level3")
    assert [key for key, _, _ in heard] == [f"penalty.{step}.coder" for step in steps]
    assert heard[-1][2]["penalty"]["id"] == penalty_id
