//! The seccomp filter, which hands the tracer each watched call with its place in [`CALLS`].
//!
//! seccompiler's own filters would kill a 32-bit program.

use nix::libc::{
    AT_EMPTY_PATH, BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, SECCOMP_RET_ALLOW,
    SECCOMP_RET_DATA, SECCOMP_RET_TRACE,
};
use seccompiler::sock_filter as Instruction;

use super::calls::{CALLS, Call};
use crate::watch::log::Scope;

/// `AUDIT_ARCH_X86_64` or `AUDIT_ARCH_AARCH64`.
const THIS_PROCESSOR: u32 = if cfg!(target_arch = "x86_64") {
    0xC000_003E
} else {
    0xC000_00B7
};

// Offsets in the kernel's `seccomp_data`.
const NUMBER: u32 = 0;
const PROCESSOR: u32 = 4;
const ARGUMENTS: u32 = 16;

pub(super) fn program(scope: &Scope) -> Vec<Instruction> {
    let mut program = vec![
        load(PROCESSOR),
        branch(BPF_JEQ, THIS_PROCESSOR, 1, 0),
        // Another processor's calls have other numbers, so they get a place that is in no list.
        answer(SECCOMP_RET_TRACE | SECCOMP_RET_DATA),
        load(NUMBER),
    ];

    for (place, &(number, call)) in CALLS.iter().enumerate() {
        if matches!(call, Call::ReadLink(_)) && !scope.sees_readlink {
            continue;
        }
        let mut body = Vec::new();
        // The C library asks about every file that it has opened, which would double the stops.
        if let Call::Stat(_, flags) = call {
            body.push(load(ARGUMENTS + 8 * flags as u32));
            body.push(branch(BPF_JSET, AT_EMPTY_PATH as u32, 0, 1));
            body.push(answer(SECCOMP_RET_ALLOW));
        }
        body.push(answer(SECCOMP_RET_TRACE | place as u32));

        program.push(branch(BPF_JEQ, number as u32, 0, body.len() as u8));
        program.extend(body);
    }
    program.push(answer(SECCOMP_RET_ALLOW));
    program
}

fn load(offset: u32) -> Instruction {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

fn answer(action: u32) -> Instruction {
    statement(BPF_RET, action)
}

fn branch(test: u32, value: u32, skipped_if_true: u8, skipped_if_false: u8) -> Instruction {
    Instruction {
        jt: skipped_if_true,
        jf: skipped_if_false,
        ..statement(BPF_JMP | test, value)
    }
}

fn statement(code: u32, value: u32) -> Instruction {
    Instruction {
        code: code as u16,
        jt: 0,
        jf: 0,
        k: value,
    }
}
