"""Outside services of a team server. Each is an extra: off until configured, and imported only when on."""

from arena.integrations.attaching import check_services, replay_of, services_attached

__all__ = ["check_services", "replay_of", "services_attached"]
