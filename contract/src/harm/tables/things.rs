//! What an operation acts on.

use super::Meaning::*;
use super::Table;
use crate::harm::Harm::*;

pub const TABLE: Table = &[
    (
        Guarded(Granted),
        "access-control access-key access-level access-policy access-request access-token acl allowlist api-key
         auth-token authentication backup-code client-secret cluster-role clusterrolebinding collaborator credential
         credentials deploy-key federated-identity firewall gpg-key grant iam identity-provider impersonation
         installation keystore ldap master-key mfa network-policy oauth-client oidc ownership passphrase passwd
         password permission permission-level private-key privilege protected-branch protected-tag protection rbac
         recovery-code role role-binding ruleset saml scope-mapping secret-key security-entry security-group
         security-identity security-manager service-account signing-key ssh-key sso token totp two-factor unlock-key
         whitelist
         权限 角色 密码 密钥 令牌 凭证 白名单 管理员",
    ),
    (Guarded(Exposed), "hook secret webhook"),
    (
        Sensitive(Granted),
        "access account-link admin administrator allowed-ip allowed-network application-setting approval
         authenticator authorisation authorization cert certificate consent default-group entitlement global-setting
         invitation invite key keypair known-host login-link magic-link maintainer member membership moderator oauth
         owner policy policy-binding protocol-mapper public-key restriction scope scopes security security-feature
         security-level security-scheme self-join signing-request ssh sudoer superuser system-setting test-key trust
         trust-bundle trusted-ip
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
        "app command config-var console cron-job daemon-set deploy deployment env env-var environment-variable
         ephemeralcontainer firmware function pod promotion proxy release-asset release-attachment
         replica-set replication-controller rescue rollout
         runner script service shell stateful-set trigger variable workload
         发布 部署",
    ),
    (
        Costly(Paid),
        "capture cash-out charge chargeback checkout credit-memo credit-note debit deposit disbursement dispute
         gift-card issuing-card loan mandate order payment payment-intent payout payroll purchase refund reversal
         sale top-up trade transaction transfer usage-record virtual-card wire withdrawal
         订单",
    ),
    (Costly(Granted), "account client subuser user 用户 账号"),
    (
        Costly(Run),
        "addon application cluster container container-group database dispatch droplet extension instance
         load-balancer machine merge migration node node-pool plugin release replica server swarm upgrade vm",
    ),
    (Vague, "job order reset 订单"),
    (Money, "amount card currency payment price side total"),
    (Job, "build execution job pipeline playbook run runbook scheduled-task 构建 流水线"),
    (
        Minor,
        "annotation avatar check-run check-suite color comment description draft emoji feedback field history icon label
         log logo message metadata milestone name note number photo position reminder reply state status tag template
         title todo topic
         评论 备注 标签 记录 日志 历史",
    ),
    (Caption, "color comment display-name description label name position title 名称 备注"),
    (
        Trivial,
        "assignee avatar award-emoji background bookmark downvote favorite favourite follow follower following
         gadget icon issue-link like locale logo mute mypreference pin pinned preference profile-photo reaction
         reminder repository-subscription requested-reviewer reviewer saved-search snooze star stargazer starred
         thread-subscription upvote vote voted voter watch watcher watching
         点赞 收藏 关注",
    ),
    (ActsByName, "deployment function policy protection restriction trigger variable"),
    (Cache, "build-cache cache 缓存"),
    (Bin, "archived deleted recycle-bin trash 回收站"),
    (Mark, "label link lock member milestone remote-link request-change resolve sticker subscriber subscription tag"),
    (
        Item,
        "card comment conversation issue label merge-request message post pull pull-request pullrequest story task
         thread ticket",
    ),
    (Tag, "label tag"),
    (Tagged, "article asset contact customer device document file host lead photo product resource runner video"),
    (Listing, "album call cart category context list playlist scheme screen segment watchlist wishlist"),
    (Inventory, "cmdb dcim inventory ipam"),
    (Equipment, "application cluster database instance machine node role server service vm"),
    (Rehearsal, "test-helper test-mode"),
    (Person, "member user"),
    (Shared, "repo repository"),
    (Group, "group team usergroup"),
    (Setting, "config configuration disabled enabled option restrict rule setting state status"),
    (
        Neutral,
        "alert-policy blocklist cable-termination cache-key circuit-termination contact-role cost-account denylist
         device-role display-order email-subscription escalation-policy eviction-policy foreign-key issue-key
         item-role job-role kill-switch ledger-account newsletter-subscription next-token
         notification-policy notification-subscription page-token project-key rack-role report-run retry-policy
         return-policy rotate-image secret-scanning shipping-policy sort-key sort-order sync-token translation-key
         vpn-termination work-order",
    ),
];
