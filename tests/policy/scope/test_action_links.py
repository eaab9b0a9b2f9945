import pytest

from jobs.policy.addresses.identity import Identity
from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.scope.action_links import act_in
from jobs.policy.scope.crawl_rules import Action, CrawlSetting, Scope, ScopeRule

ACTING = """
/w/index.php?title=Home&action=delete /w/index.php?title=Home&action=watch /wiki/Home?action=protect
/index.php?action=unwatch&title=A /index.php?title=A&action=rollback&from=B&token=1
/index.php?title=A&action=markpatrolled&rcid=5 /index.php?title=A&action=revisiondelete
/index.php?title=A&ACTION=Purge /index.php?title=A&action=%64elete /wiki/A?veaction=edit
/wiki/Special:MovePage/Home /index.php?title=Special%3AMovePage/Home /wiki/Special:Block/Eve
/wiki/Spezial:Verschieben/Start /wiki/Sp%C3%A9cial:Renommer_une_page/A /wiki/Special:UserLogout
/wiki/Home?action=move /Home?action=DeletePage /Home?action=RenamePage /Home?action=subscribe
/doku.php?id=start&do=edit /doku.php?id=start&do=revert&rev=1 /doku.php?id=a&do=admin&sectok=1
/xwiki/bin/delete/Main/Home /foswiki/bin/rename/Main/Home /gollum/delete/Home.md /home/_delete/
/pages/removepage.action?pageId=1 /pages/movepage.action?pageId=1 /spaces/removespace.action
/secure/DeleteIssue!default.jspa?id=1 /secure/VoteOrWatchIssue.jspa?id=1&watch=watch
/secure/WorkflowUIDispatcher.jspa?id=1&action=5&atl_token=x /browse/AB-12/delete
/wp-admin/post.php?post=1&action=trash /wp-admin/comment.php?action=approvecomment&c=1&_wpnonce=a
/node/5/delete /node/5/revisions/7/revert /?q=node/5/delete /flag/flag/bookmark/5?token=x
/index.php?option=com_content&task=article.trash /index.php?0123456789abcdef0123456789abcdef=1
/index.php?r=post/delete&id=1 /course/mod.php?sesskey=a&hide=5 /news/item/delete_confirmation
/issues/12/watch /issues/12/move /issues/12/close /watchers/watch?object_id=1&object_type=issue
/projects/shop/wiki/Home/protect /projects/shop/wiki/Home/rename /books/a/page/b/delete
/group/shop/-/issues/1/toggle_subscription /ada/shop/action/watch /job/nightly/build?delay=0sec
/admin/shop/order/5/delete/ /Orders/Delete/5 /comment/delete/5 /delete/Home /delete?id=5
/bug_monitor_add.php?bug_id=1 /delete.php?id=5 /delete-user.aspx?UserID=5 /list.php?delete=5
/viewtopic.php?t=1&watch=topic /posting.php?mode=delete&p=1 /index.php?action=deletemsg;topic=1
/tickets.php?id=1&a=close /items/1b4e28ba-2fa1-11d2-883f-0016d3cca427/remove /x?op=del&nr=1
/Categories/Delete/5 /wiki/delete?title=Home /Home/delete /team/plans/unwatch
/threads/lunch.12/watch /questions/12/delete.json
"""
SHOWING = """
/ /wiki/Delete /wiki/delete /wiki/Watch /wiki/Move_semantics /wiki/Help:Protect /wiki/SQL/DELETE
/wiki/Delete?oldid=5 /wiki/Watch/Archive /wiki/Policies/Delete /wiki/Delete/2 /wiki/Apollo_11/Move
/index.php?title=Delete /index.php?title=Watch&action=history /index.php/Move?title=Move
/index.php?title=How_to_delete_a_page&action=view /wiki/Special:BlockList
/wiki/Special:Log/delete /index.php?title=Special:Log&type=delete /doku.php?id=delete&do=index
/display/IT/Delete?focusedCommentId=1 /wiki/spaces/IT/pages/12/Move /forum/5/archive
/pages/viewpage.action?title=Delete /archive.php?id=5 /a.pdf?0123456789abcdef0123456789abcdef
/board?task=Delete+old+files /pages/viewtrash.action?key=IT
/docs/how-to-delete-a-page /docs/sql/delete /docs/commands/move.html
/help/shell/rename /tags/delete /docs/16/delete
/manual/function.delete.php /how-to-delete-a-page.php?id=3 /delete /move /watch
/blog/2020/05/move /2020/05/17/watch /blog/2020/protect /posts/12/watch-the-launch /t/delete/12
/watch?v=abc /watch/12 /move/berlin /tags/delete?page=2
/posts/tag/watch /products/watch /archive/2020
/search?q=delete /search?q=watch/clock /?s=action%3Ddelete /list?deleted=1 /list?remove=0
/index.php?action=archive /file.php?action=download&id=5&token=abc /x?action=watchlist
/x?action=movies /x?action=editorial /x?mode=print /x?transaction=delete /x?action=show_deleted
/issues/12 /issues/12/attachments /issues?status=closed /movers/5 /news/protection/5 /watches/12
"""


@pytest.mark.parametrize(("paths", "acts"), [(ACTING, True), (SHOWING, False)], ids=["do", "show"])
def test_a_command_acts_and_a_title_does_not(paths, acts):
    assert [path for path in paths.split() if bool(act_in(f"http://a.test{path}")) != acts] == []


WATCH = "http://a.test/w/index.php?title=A&action=watch"


def scope(*rules, start="http://a.test/w/", login_page=""):
    rules = [ScopeRule(Action(action), parse_pattern(pattern)) for action, pattern in rules]
    return Scope(CrawlSetting.SERVER, [start], rules, Identity(), login_page=login_page)


@pytest.mark.parametrize(
    ("of", "action"),
    [
        (scope(), "exclude"),
        (scope(login_page=None), "include"),
        (scope(start=WATCH), "include"),
        (scope(("include", "*action=watch")), "include"),
        (scope(("include", "/w/index.php")), "include"),
        (scope(("include", "regex:action=(watch|move)")), "include"),
        (scope(("include", "*action=move")), "exclude"),
        (scope(("follow", "*action=watch")), "exclude"),
        (scope(("include", "a.test"), ("exclude", "*")), "exclude"),
        (scope(("include", "/w/")), "exclude"),
        (scope(("include", "a.test"), ("include", "*action=watch")), "include"),
        (scope(("exclude", "*title=A"), ("include", "*action=watch")), "exclude"),
    ],
)
def test_with_credentials_only_a_rule_for_such_links_lets_one_in(of, action):
    assert of.judge(WATCH).action == action


def test_naming_it_as_a_sitemap_does_not_let_it_in():
    assert scope().judge(WATCH, is_sitemap=True).action == "exclude"
