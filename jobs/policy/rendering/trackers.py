"""Well-known trackers and advertising networks, whose scripts add nothing to a page's content."""

import re

_DOMAINS = """
    2o7.net addthis.com adnxs.com adobedtm.com adroll.com adsrvr.org amazon-adsystem.com
    amplitude.com analytics.google.com analytics.tiktok.com ads-twitter.com bat.bing.com
    applicationinsights.azure.com az416426.vo.msecnd.net browser-intake-datadoghq.com bugsnag.com
    cdn.segment.com api.segment.io chartbeat.com chartbeat.net clarity.ms cloudflareinsights.com
    connect.facebook.net cookiebot.com cookielaw.org crazyegg.com criteo.com criteo.net
    datadoghq-browser-agent.com dc.services.visualstudio.com demdex.net doubleclick.net
    etracker.com fullstory.com goatcounter.com google-analytics.com googleadservices.com
    googlesyndication.com googletagmanager.com googletagservices.com heapanalytics.com hotjar.com
    hotjar.io hs-analytics.net hs-scripts.com hm.baidu.com i.posthog.com ingest.sentry.io
    intercomcdn.com js-agent.newrelic.com js.monitor.azure.com matomo.cloud mc.yandex.ru
    mixpanel.com mouseflow.com munchkin.marketo.net mxpnl.com nr-data.net omtrdc.net optimizely.com
    outbrain.com plausible.io px.ads.linkedin.com quantserve.com scorecardresearch.com
    sentry-cdn.com sharethis.com siteimproveanalytics.com siteimproveanalytics.io snap.licdn.com
    statcounter.com stats.wp.com taboola.com tiqcdn.com usefathom.com usercentrics.eu
    widget.intercom.io
"""
_TRACKERS = frozenset(_DOMAINS.split())
# These are served by the site itself.
_PATHS = re.compile(
    r"/(?:matomo|piwik)\.(?:js|php)$|/gtag/js$|/gtm\.js$|/cdn-cgi/(?:rum|zaraz)\b|/_vercel/insights/"
)
_PARTS = re.compile(r"(?:[a-z]+:)?(?://([^/:?#]*)[^/?#]*)?([^?#]*)")


def is_tracker(reference: str) -> bool:
    """`reference` is an address, or a link as a page writes it."""
    parts = _PARTS.match(reference.lower())
    assert parts
    labels = (parts[1] or "").split(".")
    domains = (".".join(labels[start:]) for start in range(len(labels)))
    return not _TRACKERS.isdisjoint(domains) or _PATHS.search(parts[2]) is not None
