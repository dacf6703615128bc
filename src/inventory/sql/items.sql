-- The start of find.sql and page.sql: the current install of each package of the project $1, and its quarantine.
-- The keys come too, since a payload that disagrees with them could hide a quarantine or misplace the cursor.
WITH item AS NOT MATERIALIZED (
  SELECT head.package_name COLLATE "C" AS head,
         install.project_id, install.package_name, install.installation_id, install.lock_digest, install.record_digest,
         install.record_json AS record,
         event.event_digest IS NOT NULL AS quarantined,
         event.event_json AS event,
         receipt.receipt_json AS receipt
  FROM ql3.plugin_package_install_heads head
  JOIN ql3.plugin_package_installs install ON install.installation_id = head.installation_id
  LEFT JOIN ql3.plugin_package_quarantine_events event
    ON (event.project_id, event.package_name, event.installation_id, event.lock_digest, event.install_record_digest)
     = (install.project_id, install.package_name, install.installation_id, install.lock_digest, install.record_digest)
  LEFT JOIN ql3.plugin_package_withdrawal_receipts receipt ON receipt.event_digest = event.event_digest
  WHERE head.project_id = $1)
