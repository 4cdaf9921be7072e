"""Finds out why memory is not working. Only ``fix`` changes anything."""

from rembric_installer.doctor.examination import examine, host_health
from rembric_installer.doctor.findings import Finding, overall, report_order
from rembric_installer.doctor.repair import fix, plan_fix

__all__ = ["Finding", "examine", "fix", "host_health", "overall", "plan_fix", "report_order"]
