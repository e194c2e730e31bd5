//! What an operation acts on.

use super::Meaning::*;
use super::Table;
use crate::harm::Harm::*;

pub const TABLE: Table = &[
    (
        Guarded(Granted),
        "access-control access-key access-level access-policy access-request access-token acl allowlist api-key
         auth-token authentication backup-code client-secret cluster-role clusterrolebinding collaborator
         credential credentials deploy-key federated-identity firewall gpg-key grant iam identity-provider
         impersonation installation keystore ldap master-key mfa network-policy oidc ownership passphrase passwd
         password permission permission-level private-key privilege protected-branch protected-tag protection rbac
         recovery-code role role-binding ruleset saml scope-mapping secret-key security-group security-manager
         service-account signing-key ssh-key sso token totp two-factor unlock-key whitelist
         权限 角色 密码 密钥 令牌 凭证 白名单 管理员",
    ),
    (Guarded(Exposed), "hook secret webhook"),
    (
        Sensitive(Granted),
        "access account-link admin administrator allowed-ip allowed-network application-setting approval
         authenticator authorisation authorization cert certificate consent default-group entitlement
         global-setting invitation invite key keypair login-link magic-link maintainer member membership moderator
         oauth owner policy policy-binding restriction scope scopes security security-feature security-level
         security-scheme self-join signing-request ssh sudoer superuser system-setting trust trusted-ip
         成员",
    ),
    (
        Sensitive(Exposed),
        "auto-forward collaboration destination discoverability file-link forwarding integration log-drain mirror
         privacy private public public-link public-url publication share shared-link sharing sink visibility",
    ),
    (
        Sensitive(Lost),
        "deactivated deactivation deletion destruction erasure eviction failover garbage-collection purge restore
         retention revocation rollback suspension termination truncation uncollectible",
    ),
    (Sensitive(Paid), "bank-account billing external-account subscription subscription-item subscription-schedule"),
    (
        Sensitive(Run),
        "app command console cron-job daemon-set deploy deployment env env-var ephemeralcontainer firmware function
         pod promotion proxy replica-set replication-controller rescue rollout runner scale script service shell
         stateful-set trigger variable workload
         发布 部署",
    ),
    (
        Costly(Paid),
        "capture charge checkout credit-memo credit-note debit deposit disbursement dispute gift-card issuing-card
         loan mandate order payment payment-intent payout payroll purchase refund reversal sale top-up trade
         transaction transfer usage-record virtual-card wire withdrawal
         订单",
    ),
    (Costly(Granted), "account client subuser user 用户 账号"),
    (
        Costly(Run),
        "addon application cluster container database dispatch droplet extension instance load-balancer machine
         merge migration node node-pool plugin release replica server swarm upgrade vm",
    ),
    (Job, "build execution job pipeline playbook run runbook scheduled-task 构建 流水线"),
    (
        Minor,
        "annotation avatar check-run check-suite color comment description draft emoji feedback history icon label
         log logo message metadata milestone name note photo position reminder reply state status tag template
         title todo topic
         评论 备注 标签 记录 日志 历史",
    ),
    (Caption, "color description label name position title 名称 备注"),
    (
        Trivial,
        "assignee award-emoji bookmark downvote favorite favourite follow follower following issue-link like mute
         mypreference pin pinned preference reaction reminder repository-subscription requested-reviewer reviewer
         snooze star stargazer starred thread-subscription upvote vote voted voter watch watcher watching
         点赞 收藏 关注",
    ),
    (Resettable, "cache column estimate preference spent-time 缓存"),
    (Bin, "archived deleted recycle-bin trash 回收站"),
    (Mark, "label link lock member milestone remote-link request-change resolve sticker subscriber subscription tag"),
    (
        Item,
        "card comment conversation issue label merge-request message post pull pull-request pullrequest story task
         thread ticket",
    ),
    (Person, "member user"),
    (Group, "group team usergroup"),
    (Setting, "config configuration disabled enabled option restrict rule setting state status"),
    (
        Neutral,
        "alert-policy cable-termination circuit-termination contact-role device-role issue-key item-role job-role
         kill-switch next-token page-token project-key public-key rack-role report-run rotate-image sort-order
         sync-token token-review vpn-termination",
    ),
];
