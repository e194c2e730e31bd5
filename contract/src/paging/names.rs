//! What systems call the parts of a list's reply. Names are compared in lower case, without their separators.

/// The members that hold the items, where a reply has several arrays.
pub const ITEMS: &str = "items results values records data list rows entries content matches hits value elements";
/// Objects round the items.
pub const WRAPPERS: &str = "data result response payload embedded hits";
/// Objects beside the items, which hold counts and cursors.
pub const HOLDERS: &str = "meta metadata responsemetadata listmetadata resultinfo pagination paging pageinfo page pager pages links link cursor cursors next";
pub const HAS_MORE: &str =
    "hasmore hasnext hasnextpage hasmorepages hasmoreresults moreresults more istruncated exceededtransferlimit";
pub const IS_LAST: &str = "islast islastpage lastpage last endofstream";
pub const NEXT_LINK: &str =
    "next nextpage nextlink odatanextlink nexturl nextpageurl nextpageuri nextpagelink nextrecordsurl nexthref";
pub const NEXT_CURSOR: &str = "nextcursor nextpagetoken nexttoken nextmarker nextcontinuationtoken nextpagecursor \
    nextforwardtoken aftercursor xnextcursor xnextpagetoken xnextpage nextrange nextoffset nextpagestart continuationtoken xmscontinuationtoken xmscontinuation lastevaluatedkey continue nextpage next";
/// These mean the next page only where a request takes a cursor.
pub const LOOSE_CURSOR: &str = "endcursor cursor pagetoken marker after afterkey scrollid bookmark";
pub const TOTAL: &str = "total totalcount totalelements totalitems totalresults totalrecords totalsize totalentries numfound \
    xtotalcount xtotal xwptotal odatacount";
pub const PAGE_NUMBER: &str = "currentpage pagenumber pagenum pageno pageindex xpage page number";
pub const PAGE_COUNT: &str = "totalpages pagecount lastpage pages xtotalpages xwptotalpages";
pub const IS_PARTIAL: &str = "incompleteresults incompletesearch timedout ispartial partialresults truncated";
pub const ERRORS: &str = "error errors fault errormessage errormessages exception unreachable";
/// A reply with one of these is about one thing, whatever arrays it has.
pub const OF_ONE_THING: &str = "id uuid name title sha state login";
/// What a reply says of itself.
pub const ENVELOPE: &str = "ok success code errcode errno ret msg message errmsg status";
pub const NEXT_OFFSET: &str = "nextpagestart nextoffset nextstart";
/// What else may stand beside a list, and says nothing that would be missed.
const LABELS: &str = "object kind apiversion etag self url href count size limit offset start startindex itemsperpage startat maxresults perpage \
    pagesize pagelen prev previous first pageable sort numberofelements empty odatacontext requestid expand";

pub fn bare(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn is_one_of(name: &str, names: &str) -> bool {
    let name = bare(name);
    names.split(' ').any(|known| known == name)
}

pub fn is_bookkeeping(name: &str) -> bool {
    let all = [
        HOLDERS,
        HAS_MORE,
        IS_LAST,
        NEXT_LINK,
        NEXT_CURSOR,
        LOOSE_CURSOR,
        TOTAL,
        PAGE_NUMBER,
        PAGE_COUNT,
        IS_PARTIAL,
        LABELS,
    ];
    let name = bare(name);
    all.iter().flat_map(|names| names.split(' ')).any(|known| known == name)
}
