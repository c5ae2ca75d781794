//! Plain names for the schedd's handlers.

use strum::VariantArray;

use super::{Handler, HandlerKind};

/// Handlers that are often among the busiest, and that only need a name to be shown by.
const OTHER_NAMES: [(&str, &str); 16] = [
    ("Command_DC_CHILDALIVE", "Keep-alives from children"),
    ("Command_DC_CONFIG_VAL", "condor_config_val queries"),
    ("Command_QUERY_SCHEDD_ADS", "Queries for the schedd's ad"),
    ("Signal_HandleDC_SERVICEWAITPIDS", "Exits of children"),
    ("Signal_HandleDC_SIGCHLD", "Signals of a child's exit"),
    ("Socket_DCCommandHandler", "New connections"),
    (
        "Socket_DaemonCommandProtocolWaitForSocketData",
        "Handshakes and commands",
    ),
    (
        "Socket_DaemonCoreHandleReqPayloadReady",
        "Submits and edits",
    ),
    (
        "Socket_SharedPortEndpointHandleListenerAccept",
        "Shared port connections",
    ),
    (
        "Timer_HandleFlushJobQueueLogTimer",
        "Flushing the queue log",
    ),
    ("Timer_PeriodicExpr", "Periodic expressions"),
    (
        "Timer_SelfDrainingQueuetimerHandleract_on_job_myself_queue",
        "Acting on removals and holds",
    ),
    (
        "Timer_SelfDrainingQueuetimerHandlerjob_is_finished_queue",
        "Cleaning up finished jobs",
    ),
    ("Timer_StartJobHandler", "Starting shadows"),
    ("Timer_StartJobs", "Starting jobs"),
    ("Timer_timeout", "The schedd's periodic pass"),
];

/// Says what the handler with this raw name does. One that is not known keeps its own name, after
/// its kind, as in "Timer: `check_parent`".
pub fn plain_name(raw_name: &str) -> String {
    for handler in Handler::VARIANTS {
        if handler.name() == raw_name {
            return describe(*handler).to_owned();
        }
    }
    for (known, plain) in OTHER_NAMES {
        if known == raw_name {
            return plain.to_owned();
        }
    }

    if HandlerKind::of(raw_name).is_some() {
        raw_name.replacen('_', ": ", 1)
    } else {
        raw_name.to_owned()
    }
}

fn describe(handler: Handler) -> &'static str {
    match handler {
        Handler::QueryJobs => "condor_q, unauthenticated",
        Handler::QueryJobsWithAuth => "condor_q",
        Handler::QueryHistory => "History queries",
        Handler::ReadQueue => "Requests to read the queue",
        Handler::WriteQueue => "Requests to change the queue",
        Handler::ActOnJobs => "Removals, holds and releases",
        Handler::Negotiate => "Matchmaking",
        Handler::Reschedule => "Requests to reschedule",
        Handler::Reconfig => "Reconfigs by command",
        Handler::Sighup => "Reconfigs by signal",
        Handler::CompactQueueLog => "Compacting the queue log",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_handler_gets_a_plain_name() {
        assert_eq!(
            plain_name("Socket_DaemonCoreHandleReqPayloadReady"),
            "Submits and edits"
        );
        assert_eq!(
            plain_name("Timer_CleanJobQueue"),
            "Compacting the queue log"
        );
    }

    #[test]
    fn an_unknown_handler_keeps_all_of_its_name() {
        assert_eq!(plain_name("Timer_check_parent"), "Timer: check_parent");
        assert_eq!(plain_name("Something_else"), "Something_else");
    }
}
