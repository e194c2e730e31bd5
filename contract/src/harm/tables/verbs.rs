//! What an operation does.

use super::Meaning::*;
use super::Table;
use crate::harm::Harm::*;

pub const TABLE: Table = &[
    (
        Harms(Lost),
        "abandon anonymise anonymize ban deactivate deauthorize decommission deprovision deregister destroy disband
         discard disconnect dissolve drain drop empty erase evict expire expunge factory-reset failover flush
         force-delete force-push forget halt hard-delete invalidate kick kill obliterate offboard overwrite
         power-cycle power-off prune purge reboot rebuild recreate recycle redact reimage reinstall reset restart
         restore retire revert revoke roll-back rollback shred shut-down shutdown suspend tear-down teardown
         terminate truncate undeploy undo uninstall unpublish void wipe yank
         回滚 回退 销毁 清空 清除 擦除 终止 吊销 撤销 注销 重置 关机 重启 卸载 下线 下架 覆盖 恢复 还原 封禁 停用
         解散 释放",
    ),
    (Harms(Exposed), "decrypt expose make-public publish reveal share unmask unseal 发布 公开 分享 共享 解密"),
    (
        Harms(Granted),
        "allowlist approve assume authorise authorize bypass elevate escalate grant impersonate invite login-as
         permit regenerate rekey rotate sudo transfer unban unprotect unsuspend whitelist
         授权 审批 批准 邀请 转让 移交 提权",
    ),
    (
        Harms(Paid),
        "buy capture charge disburse donate finalize pay pay-out purchase redeem refund remit renew sell settle
         top-up withdraw write-off
         支付 付款 退款 转账 提现 充值 扣款 打款 购买 续费",
    ),
    (
        Harms(Run),
        "build cherry-pick deploy dispatch downgrade eval exec execute install invoke launch merge migrate
         port-forward promote provision proxy push re-run rebase redeploy release rerun roll-out rollout run trigger upgrade
         上线 部署 执行 运行 触发 构建 合并 安装 升级 迁移 发版",
    ),
    (Removes, "clean clean-up cleanup clear del delete remove rm unregister 删除 移除 清理"),
    (
        Asks,
        "analyse analyze autocomplete browse calculate check compare compute count describe display download
         dry-run estimate evaluate export fetch filter find get inspect lint list look-up lookup obtain parse ping
         preview query read render retrieve return search select show simulate suggest test validate verify view
         wait watch
         查询 获取 搜索 查找 列表 查看 分页 详情 校验 预览 下载 导出",
    ),
    (
        Updates,
        "change configure edit make mark modify move patch put refresh rename reorder replace save set update
         更新 修改 编辑 保存 设置",
    ),
    (Halts, "abort cancel pause stop 取消 停止 暂停"),
    (
        TakesBack,
        "unapprove unbookmark unfavorite unflag unfollow unhide unlabel unlike unmark unmute unpin unreact unsnooze
         unstar unsubscribe untag unvote unwatch
         取消点赞 取消收藏 取消关注",
    ),
    // The next four tables only add to what a verb means above.
    (TakesOff, "remove"),
    (Creates, "add clone copy create duplicate fork insert post 创建 新增 新建 添加"),
    (Joins, "add assign set"),
    (Restores, "restore 恢复 还原"),
    (
        Changes,
        "accept activate add allocate append apply archive assign attach authenticate bind block bootstrap clone
         close complete confirm connect copy create decline detach disable dismiss downvote duplicate enable fail
         favorite follow fork generate ignore import init initialize initiate insert join leave like link lock
         log-out login logout mute notify open pin play post react register reject reopen replay request resize
         resolve resume retry reverse scale schedule send sign-out snooze star start submit subscribe sync unarchive
         unassign unbind unblock unlink unlock upload upsert upvote vote watch
         创建 新增 新建 添加 提交 上传 导入 同步 撤回 发送 扩容 缩容 启动 启用 禁用 绑定 解绑 点赞 收藏 关注",
    ),
    (Computes, "edit generate resolve"),
    // In a path these count as verbs only in the singular, and at either end of the last segment.
    (
        AlsoNoun,
        "allowlist apply archive ban block bootstrap build buy bypass capture change charge check clean cleanup
         clone close complete compute copy count deploy dispatch display download drop duplicate empty estimate
         eval expire export fail failover favorite filter follow fork generate grant ignore import init install
         invite join launch leave like link list lock login make mark merge move mute open patch pay pay-out pin
         play post preview provision proxy purchase push query refresh refund register release replay request
         resolve restore resume return reverse rollout run scale schedule search select sell set share show snooze
         star start stop sync test top-up transfer trigger upgrade upload view vote watch whitelist
         发布 部署 构建 审批 支付 授权 设置",
    ),
];
