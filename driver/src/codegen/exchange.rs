//! The folder through which the wrapper and the back end's process talk. Running the back end on it again repeats the job.

use anyhow::Result;
use polyrustc_optimizer::backend::job::{Job, Product};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::Path;

pub struct Exchange<'a>(pub &'a Path);

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Done(Product),
    BadSetting(String),
}

impl Exchange<'_> {
    pub fn write_request(&self, job: &Job, inputs: &[&[u8]]) -> Result<()> {
        self.write("request", job, inputs)
    }

    pub fn read_request(&self) -> Result<(Job, Vec<Vec<u8>>)> {
        self.read("request")
    }

    pub fn write_reply(&self, reply: &Reply) -> Result<()> {
        self.write("reply", reply, if let Reply::Done(product) = reply { &product.files[..] } else { &[] })
    }

    pub fn read_reply(&self) -> Result<Reply> {
        Ok(match self.read("reply")? {
            (Reply::Done(product), files) => Reply::Done(Product { files, ..product }),
            (other, _) => other,
        })
    }

    fn write(&self, name: &str, message: &impl Serialize, files: &[impl AsRef<[u8]>]) -> Result<()> {
        for (index, file) in files.iter().enumerate() {
            fs::write(self.0.join(format!("{name}-{index}")), file)?;
        }
        Ok(fs::write(self.0.join(format!("{name}.json")), serde_json::to_vec(&(message, files.len()))?)?)
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Result<(T, Vec<Vec<u8>>)> {
        let (message, count): (T, usize) = serde_json::from_slice(&fs::read(self.0.join(format!("{name}.json")))?)?;
        let files = (0..count).map(|index| fs::read(self.0.join(format!("{name}-{index}"))));
        Ok((message, files.collect::<Result<_, _>>()?))
    }
}
