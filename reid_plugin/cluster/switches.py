"""The environment variables that keep Ray private, quiet and cheap. Ray reads most of them on import."""

DRIVER = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_AUTO_CONNECT": "0",  # A stray call would start a Ray with none of these switches.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # It answers SIGTERM with a stack dump.
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "0",  # Replicas do not open that port.
}

WORKERS = {
    "RAY_worker_niceness": "0",
    "RAY_ROTATION_MAX_BYTES": str(2**21),
    "RAY_ROTATION_BACKUP_COUNT": "1",
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "0",
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.25",
    "RAY_SERVE_PROXY_HEALTH_CHECK_PERIOD_S": "1",  # A dead proxy is replaced after three checks.
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "10000",
}

LOCAL_NODE = {
    "RAY_AUTH_MODE": "token",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this keeps Ray from swapping loopback for the LAN.
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_memory_monitor_refresh_ms": "0",  # It kills replicas when other programs fill the machine's memory.
    "RAY_process_group_cleanup_enabled": "0",  # Keeps the workers in the group that is killed with the driver.
    "RAY_enable_metrics_collection": "0",
    "RAY_enable_timeline": "0",
    "RAY_event_stats": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_debug_dump_period_milliseconds": "0",
    "RAY_raylet_report_resources_period_milliseconds": "1000",
}
