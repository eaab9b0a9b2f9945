"""The tables.

Keys between the big ones have no constraint and no index of their own: the engine deletes their
rows itself, in chunks and in order, and each table has the compound indexes that it needs.
"""

from jobs.models.access import StoredAccessRule
from jobs.models.activity import Activity
from jobs.models.address_family import AddressFamily
from jobs.models.alert import Alert, AlertChannel, Notice
from jobs.models.application import RecognisedApplication
from jobs.models.audit import Audit, Difference
from jobs.models.clock_reading import ClockReading
from jobs.models.company import CompanyAccount, Directory, Provider
from jobs.models.content_source import ContentSource, CrawlRule, StartAddress
from jobs.models.crawl import Crawl, LogEntry
from jobs.models.crawl_summary import CrawlSummary
from jobs.models.delivery import Delivery
from jobs.models.document import Document, DocumentText
from jobs.models.folder_map import CountedStretch, FolderCount, FolderMap
from jobs.models.forecast import Forecast
from jobs.models.history import EarlierSettings, HistoryEntry
from jobs.models.host import Host, HostCount, HostQueue
from jobs.models.host_rule import HostRule
from jobs.models.job import Chore, Job
from jobs.models.judging import FailureGroup, NotFoundProbe, ReplacedVersion
from jobs.models.link import Link, PackedLinks, Propagation
from jobs.models.link_text import IncomingTexts, LinkTextCount, OutgoingTexts
from jobs.models.login import Login
from jobs.models.output import Output, SearchEntry
from jobs.models.overview import ComingOverlaps, Trend
from jobs.models.people import Assignment, Invitation, Token
from jobs.models.previous_text import PreviousText
from jobs.models.property import CrawledProperty, ManagedProperty
from jobs.models.quota import Quota, QuotaCharge
from jobs.models.removal import Removal
from jobs.models.retention import Retention
from jobs.models.rulebook import RulebookState
from jobs.models.scan import Scan, ScanBody, ScanUse
from jobs.models.schedule import Schedule, ScheduleEntry
from jobs.models.search_settings import PromotedResult, SearchSettings, SynonymList
from jobs.models.search_use import QueryCount, RequestCount
from jobs.models.secrets import KeyRecord
from jobs.models.site_part import SitePart
from jobs.models.submission import Submission
from jobs.models.survey import Survey
from jobs.models.team import Team
from jobs.models.vector import Embedding, ReplacedModel, Vector, VectorUse
from jobs.models.worker import Worker

__all__ = [
    "Activity",
    "AddressFamily",
    "Alert",
    "AlertChannel",
    "Assignment",
    "Audit",
    "Chore",
    "ClockReading",
    "ComingOverlaps",
    "CompanyAccount",
    "ContentSource",
    "CountedStretch",
    "Crawl",
    "CrawlRule",
    "CrawlSummary",
    "CrawledProperty",
    "Delivery",
    "Difference",
    "Directory",
    "Document",
    "DocumentText",
    "EarlierSettings",
    "Embedding",
    "FailureGroup",
    "FolderCount",
    "FolderMap",
    "Forecast",
    "HistoryEntry",
    "Host",
    "HostCount",
    "HostQueue",
    "HostRule",
    "IncomingTexts",
    "Invitation",
    "Job",
    "KeyRecord",
    "Link",
    "LinkTextCount",
    "LogEntry",
    "Login",
    "ManagedProperty",
    "NotFoundProbe",
    "Notice",
    "OutgoingTexts",
    "Output",
    "PackedLinks",
    "PreviousText",
    "PromotedResult",
    "Propagation",
    "Provider",
    "QueryCount",
    "Quota",
    "QuotaCharge",
    "RecognisedApplication",
    "Removal",
    "ReplacedModel",
    "ReplacedVersion",
    "RequestCount",
    "Retention",
    "RulebookState",
    "Scan",
    "ScanBody",
    "ScanUse",
    "Schedule",
    "ScheduleEntry",
    "SearchEntry",
    "SearchSettings",
    "SitePart",
    "StartAddress",
    "StoredAccessRule",
    "Submission",
    "Survey",
    "SynonymList",
    "Team",
    "Token",
    "Trend",
    "Vector",
    "VectorUse",
    "Worker",
]
