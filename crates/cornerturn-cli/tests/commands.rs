//! The binary as a real process, with the emulator as its GPU.

use std::fs;
use std::process::Stdio;

use assert_cmd::Command;
use cornerturn_conformance::report_skip;

const PROGRAM: &str = env!("CARGO_BIN_EXE_cornerturn");
const DATA: [u8; 6] = [1, 2, 3, 4, 5, 6];
const TURNED: [u8; 6] = [1, 4, 2, 5, 3, 6];

fn cornerturn(arguments: &str) -> Command {
    let mut command = Command::new(PROGRAM);
    command.args(arguments.split(' ')).env("LD_LIBRARY_PATH", cornerturn_emulator::directory());
    command
}

/// Standard output and standard error of a command that must end with `status`.
#[track_caller]
fn texts(command: &mut Command, status: i32) -> (String, String) {
    let output = command.assert().code(status).get_output().clone();
    (String::from_utf8_lossy(&output.stdout).into(), String::from_utf8_lossy(&output.stderr).into())
}

#[test]
fn pipes_work_on_both_devices() {
    for device in ["cpu", "cuda", "cuda:1"] {
        cornerturn(&format!(
            "transpose - - --shape autox3 --dtype u8 --threads 2 --device {device}"
        ))
        .write_stdin(DATA)
        .assert()
        .success()
        .stdout(TURNED.to_vec())
        .stderr("");
    }
}

#[test]
fn packed_files_may_change_size() {
    for device in ["cpu", "cuda"] {
        cornerturn(&format!("transpose - - --shape autox3 --dtype b1 --bit-order msb --word-bits 16 --device {device}"))
            .write_stdin([0xFF, 0xDF, 0x00, 0xA0])
            .assert()
            .success()
            .stdout(vec![0, 0xC0, 0, 0x80, 0, 0x40]);
    }
}

#[test]
fn without_threads_the_work_is_done_on_one() {
    // No thread can have a stack this large.
    let starved = |arguments| {
        let mut command = cornerturn(arguments);
        command.env("RUST_MIN_STACK", (1u64 << 60).to_string());
        command
    };
    assert!(texts(&mut starved("devices"), 0).0.contains(", 1 threads"));
    starved("transpose - - --shape 2000x1000 --dtype bytes2")
        .write_stdin([1, 2].repeat(2_000_000))
        .assert()
        .success()
        .stdout([1, 2].repeat(2_000_000));
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("in"), DATA).unwrap();
    for arguments in ["transpose in - --shape 2x3 --dtype u8", "selftest --quick --device cpu"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = std::process::Command::new(PROGRAM);
        command.args(arguments.split(' ')).current_dir(&directory).stdin(Stdio::null());
        let output = command.stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(1), &[][..]), "{arguments}");
    }
}

#[test]
fn wrong_usage_is_status_2_and_failure_is_1() {
    for (arguments, status, cause) in [
        ("transpose - -", 2, "--shape and --dtype"),
        ("transpose - - --shape 2by3 --dtype u8", 2, "ROWSxCOLS"),
        ("transpose - - --device gpu", 2, "cpu, cuda or cuda:N"),
        ("transpose - - --shape 6x8 --dtype b1", 2, "need --bit-order"),
        ("transpose - - --memory lots", 2, "a size such as 512M"),
        ("transpose - - --memory 512", 2, "give a unit, as in --memory 512M"),
        ("transpose - - --memory 4095", 2, "is 4095, which counts bytes, and the least is 4096"),
        ("transpose - - --format npy --fill 0", 2, "--fill is for text tables"),
        ("transpose - - --format csv --tensor w", 2, "--tensor is for safetensors"),
        ("transpose - - --format bed --axes 0,1", 2, "--axes is for npy"),
        ("transpose - - --format tsv --device cuda", 2, "--device cuda is for binary"),
        ("transpose - - --temp-dir no-such-place", 1, "temporary file in no-such-place"),
        ("bench --shape 0x3", 2, "all above 0"),
        ("bench --threads 0", 2, "1 or more"),
        ("info - --threads 0", 2, "1 or more"),
        ("bench --shape 2x3 --axes 0,-2", 2, "axis 0 is repeated"),
        ("transpose - - --shape 2x3 --dtype u8 --axes 0,0", 2, "axis 0 is repeated"),
        ("transpose - - --shape 2x3 --dtype u8 --axes 0,2", 2, "there is no axis 2"),
        ("transpose - - --shape 2x3 --dtype u8 --axes -3,0", 2, "there is no axis -3"),
        (
            "info - --shape 2x3 --dtype u8 --axes 0,1,2",
            2,
            "has 2 axes, but the permutation names 3",
        ),
        ("transpose - - --shape 2x3x8 --dtype b1 --bit-order msb", 2, "--axes 0,2,1"),
        ("transpose - - --shape 1x2x3x8 --dtype b1 --bit-order msb", 2, "--axes 0,1,3,2"),
        ("info - --shape autox9999999999x9999999999 --dtype u8", 1, "overflows"),
        ("transpose - - --shape 2xautox2 --dtype u8", 1, "4-byte slices"),
        ("bench --shape 8x15 --dtype b1 --in-place", 1, "unless it is square"),
        ("transpose - - --shape 2x2 --dtype u8", 1, "standard input: it has 6 bytes"),
        ("transpose no-such-file.npy -", 1, "cannot read no-such-file.npy"),
        ("bench --shape 99999999999x99999999999", 1, "overflows"),
        ("bench --shape 9999999x9999999", 1, "does not fit"),
    ] {
        let (_, error) = texts(cornerturn(arguments).write_stdin(DATA), status);
        assert!(error.contains(cause), "{arguments}: {error}");
    }
}

#[test]
fn a_gpu_that_cannot_be_used_is_an_error_that_leaves_no_output() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("in"), DATA).unwrap();
    for (variable, value, cause) in [
        ("EMULATED_DRIVER_VERSION", "11080", "too old: it supports CUDA 11.8"),
        ("EMULATED_DEVICES", "0", "no GPU number 0"),
        ("EMULATED_COMPUTE_MAJOR", "5", "compute capability is 5.0"),
        ("EMULATED_MEMORY_BYTES", "10", "out of GPU memory: 6 bytes are needed, and 4 are free"),
    ] {
        let mut command = cornerturn("transpose in out --shape 2x3 --dtype u8 --device cuda");
        let (_, error) = texts(command.current_dir(&directory).env(variable, value), 1);
        assert!(error.contains(cause), "{error}");
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
        assert_eq!(fs::read(directory.path().join("in")).unwrap(), DATA);
    }
}

#[test]
fn without_a_driver_only_the_gpu_is_refused() {
    let bare = |arguments| {
        let mut command = cornerturn(arguments);
        command.env_remove("LD_LIBRARY_PATH");
        command
    };
    if !matches!(cornerturn_cuda::Device::count(), Err(cornerturn_cuda::Error::NoDriver { .. })) {
        return report_skip("the test without a driver: this machine has one");
    }
    assert!(texts(&mut bare("devices"), 0).0.contains("cuda    unavailable: no NVIDIA driver"));
    assert!(texts(&mut bare("bench --shape 9x9"), 0).1.contains("cuda: skipped: no NVIDIA driver"));
    assert!(texts(&mut bare("selftest --device cuda"), 1).1.contains("libcuda.so.1"));
}

#[test]
fn a_level_that_the_processor_lacks_is_refused_before_any_output() {
    let lacking = cornerturn::Level::ALL.iter().find(|level| !level.is_supported()).unwrap();
    let mut command = cornerturn("bench --shape 9x9 --cpu-level");
    let (table, error) = texts(command.arg(lacking.name()), 1);
    assert!(table.is_empty() && error.contains(lacking.name()), "{table}{error}");
}

#[test]
fn devices_lists_the_cpu_and_each_gpu() {
    let (listing, _) = texts(cornerturn("devices").env("RAYON_NUM_THREADS", "3"), 0);
    let gpu = "Emulated GPU, compute capability 9.0, 2.0 GiB";
    let level = cornerturn::Level::detect();
    assert_eq!(listing, format!("cpu     {level}, 3 threads\ncuda:0  {gpu}\ncuda:1  {gpu}\n"));
}

#[test]
fn the_self_test_passes_also_on_the_oldest_gpu() {
    let mut command = cornerturn("selftest --quick");
    let (report, _) =
        texts(command.env("EMULATED_DEVICES", "1").env("EMULATED_COMPUTE_MAJOR", "6"), 0);
    assert!(
        report.contains("cpu portable, small, Streamed: ")
            && report.contains("cuda:0 Emulated GPU")
    );
    assert!(report.ends_with(" passed, 0 failed, 0 skipped for lack of memory\n"), "{report}");
}

#[test]
fn a_wrong_kernel_fails_the_self_test_and_gets_no_time() {
    let source = include_str!("../../cornerturn-cuda/kernels/tile_move.cuh");
    let (before, _) = source.rsplit_once("__syncthreads()").unwrap();
    let place = format!("tile_move.cuh:{}", before.lines().count());
    let broken = |arguments| texts(cornerturn(arguments).env("EMULATED_SKIP_BARRIER", &place), 1);
    assert!(broken("selftest --quick --device cuda").0.contains("FAILED: "));
    let (table, error) = broken("bench --device cuda --shape 256x256");
    assert!(!table.contains("256x256") && error.contains("should be"), "{table}{error}");
}

#[test]
fn bench_reports_each_device_as_json() {
    let (json, _) = texts(&mut cornerturn("bench --quick --json --shape 300x201 --dtype bf16"), 0);
    let rows: Vec<serde_json::Value> = serde_json::from_str(&json).unwrap();
    let devices: Vec<_> = rows.iter().map(|row| row["device"].as_str().unwrap()).collect();
    assert_eq!(devices, ["cpu", "cuda:0", "cuda:1"]);
    for row in &rows {
        let number = |key: &str| row[key].as_f64().unwrap();
        assert_eq!((&row["shape"], &row["dtype"]), (&[300, 201].into(), &"bf16".into()));
        let percent = 100.0 * number("copy_seconds") / number("seconds");
        assert!((number("percent_of_copy") / percent - 1.0).abs() < 1e-9);
    }
    assert!(rows[1]["plan"].as_str().unwrap().contains(" blocks of "));
    let keys: Vec<&str> = rows[0].as_object().unwrap().keys().map(String::as_str).collect();
    assert_eq!(
        keys.join(" "),
        "axes copy_seconds device dtype gigabytes_per_second hardware in_place percent_of_copy \
         plan scratch_bytes seconds shape"
    );
}

#[test]
fn bench_times_permutations_in_place() {
    let (json, _) =
        texts(&mut cornerturn("bench --quick --json --in-place --shape 30x20x50 --axes -2,2,0"), 0);
    let rows: Vec<serde_json::Value> = serde_json::from_str(&json).unwrap();
    assert_eq!(rows.len(), 3);
    for row in &rows {
        assert_eq!((&row["in_place"], &row["axes"]), (&true.into(), &[1, 2, 0].into()));
        assert!(row["plan"].as_str().unwrap().starts_with("30x1000 4-byte elements"), "{row}");
        assert!((120_000..121_000).contains(&row["scratch_bytes"].as_u64().unwrap()), "{row}");
    }
}

#[test]
fn axes_reorder_a_raw_file_on_both_devices() {
    for device in ["cpu", "cuda"] {
        let run = |options: &str, input: &[u8], output: &[u8]| {
            let mut command = cornerturn(&format!("transpose - - --device {device} {options}"));
            command.write_stdin(input).assert().success().stdout(output.to_vec());
        };
        run("--shape 3xautox2 --dtype u8 --axes -2,-1,0", b"rrrrggggbbbb", b"rgbrgbrgbrgb");
        run("--shape 2x3 --dtype u8 --axes 0,1", &DATA, &DATA);
        let nibbles = "--shape autox2x2 --dtype b4 --bit-order lsb --axes 0,2,1";
        run(nibbles, &[0x21, 0x43, 0x65, 0x87], &[0x31, 0x42, 0x75, 0x86]);
    }
}

#[test]
fn info_shows_the_file_and_the_plan() {
    let info = |options: &str| {
        let mut command =
            cornerturn(&format!("info - --shape autox40x3 --dtype u16 --axes 1,0,2 {options}"));
        texts(command.write_stdin([0; 12_000]), 0).0
    };
    let start = "format   raw\nshape    50x40x3\nelement  2 bytes\nsize     12000 bytes\n\
                 result   40x50x3\nplan     one pass: 1 slab of 11.7 KiB, ";
    let (cpu, gpu) = (info("--device cpu --memory 1.5m"), info("--device cuda"));
    assert!(cpu.starts_with(start) && cpu.ends_with("budget: 1.5 MiB\n"), "{cpu}");
    assert!(gpu.starts_with(start) && gpu.contains("50x40 6-byte elements: boxes16"), "{gpu}");

    let mut command = cornerturn("info - --shape 1024x1024 --dtype u8 --memory 4K");
    let large = texts(command.write_stdin(vec![0; 1 << 20]), 0).0;
    assert!(large.contains("plan     two passes, through a temporary file of 1 MiB"), "{large}");
}

#[test]
fn a_file_may_exceed_the_memory_of_the_gpu() {
    let directory = tempfile::tempdir().unwrap();
    let data: Vec<u8> = (0..301 * 204).map(|at| (at % 251) as u8).collect();
    fs::write(directory.path().join("in"), &data).unwrap();
    for array in
        ["301x204 --dtype u8", "7x43x68 --dtype bytes3", "301x1630 --dtype b1 --bit-order lsb"]
    {
        let run = |output: &str, device: &str| {
            let mut command =
                cornerturn(&format!("transpose in {output} --shape {array} --device {device}"));
            command.current_dir(&directory).env("EMULATED_MEMORY_BYTES", "20000");
            command.assert().success().get_output().stdout.clone()
        };
        let expected = run("-", "cpu");
        assert_eq!(run("-", "cuda"), expected);
        run("out", "cuda");
        assert_eq!(fs::read(directory.path().join("out")).unwrap(), expected);
    }
}

#[test]
fn completions_know_the_options_and_their_values() {
    for shell in ["bash", "zsh", "fish"] {
        let (script, _) = texts(&mut cornerturn(&format!("completions {shell}")), 0);
        assert!(script.contains("temp-dir") && script.contains("msb"), "{shell}");
    }
}
