"""How hard and how risky a prompt is, and what kind of task, judged offline by rules."""

from arena.difficulty.assessment import TASK_KINDS, Assessment, Band, assess_prompt, task_kind

__all__ = ["TASK_KINDS", "Assessment", "Band", "assess_prompt", "task_kind"]
